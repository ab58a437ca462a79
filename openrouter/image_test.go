package openrouter_test

import (
	"bytes"
	"context"
	"image/png"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

const (
	previewEvent = `{"type":"image_generation.partial_image","partial_image_index":0,"b64_json":"AA=="}`
	pictureEvent = `{"type":"image_generation.completed","b64_json":"AQ==","media_type":"image/png",` + pricedUsage + `}`
	onePicture   = `{"data":[{"b64_json":"AQ==","media_type":"image/png"}],` + pricedUsage + `}`
)

func TestPreviewsEndInOneResult(t *testing.T) {
	srv := operating(t)
	req := altered(toDraw, func(r *model.ImageRequest) { r.Count, r.AspectRatio, r.References = 2, "16:9", []model.Media{tinyPNG} })
	previews, res := piecesOf(t, model.Stream(t.Context(), srv.Client().ImageMaker(), req))
	require.Len(t, previews, 2)
	require.Equal(t, 1, previews[1].Revision)
	require.Equal(t, "image/png", previews[1].Preview.MIME)
	require.Len(t, res.Images, 2)
	size, err := png.DecodeConfig(bytes.NewReader(res.Images[1].Data))
	require.NoError(t, err)
	require.Equal(t, size.Width*9, size.Height*16)
	require.Equal(t, "0.08", res.Usage.Cost.String())
	require.Equal(t, req.References, srv.Operations()[0].Media)

	srv.ScriptOperations(ort.Result{Buffered: true})
	previews, again := piecesOf(t, model.Stream(t.Context(), srv.Client().ImageMaker(), req))
	require.Empty(t, previews)
	require.Equal(t, res.Images, again.Images)
	require.Equal(t, res.Usage, again.Usage)
}

func TestAVectorPictureStreamsAsText(t *testing.T) {
	client := once(t, streamed(events(
		`{"type":"image_generation.text_chunk","phase":"reasoning","text":"Hm."}`, `{"type":"news"}`,
		`{"type":"image_generation.text_chunk","phase":"content","text":"<svg/>"}`,
		`{"type":"image_generation.completed","b64_json":"PHN2Zy8+"}`,
	)))
	pieces, res := piecesOf(t, model.Stream(t.Context(), client.ImageMaker(), toDraw))
	require.Equal(t, []model.Piece[model.Images]{{Text: "<svg/>"}}, pieces)
	require.Equal(t, []model.Media{{MIME: "image/svg+xml", Data: []byte("<svg/>")}}, res.Images)
	require.Equal(t, unpriced, res.Usage)
}

func TestOnlyAPictureThatMayBeFinishedCosts(t *testing.T) {
	thenSilent := func(r responder) responder {
		return r.through(func(ctx context.Context, body io.Reader) io.Reader {
			return io.MultiReader(body, readerFunc(func([]byte) (int, error) { <-ctx.Done(); return 0, ctx.Err() }))
		})
	}
	noHeaders := responder(func(r *http.Request) (*http.Response, error) { <-r.Context().Done(); return nil, r.Context().Err() })
	for name, c := range map[string]struct {
		server responder
		leave  bool
		hold   time.Duration
		want   model.Usage
	}{
		"a failure":                      {server: streamed(events(previewEvent, `{"type":"error","error":{"message":"no"}}`)), want: unbilled},
		"cancelled before the headers":   {server: noHeaders, want: unbilled},
		"cancelled in the padding":       {server: thenSilent(plain("\n  \n")), want: unbilled},
		"cancelled after a preview":      {server: thenSilent(streamed(events(previewEvent))), want: unbilled},
		"left at a preview":              {server: thenSilent(streamed(events(previewEvent))), leave: true, want: unbilled},
		"left when it was finished":      {server: streamed(events(previewEvent, pictureEvent) + done), leave: true, want: priced},
		"left as it arrives":             {server: thenSilent(streamed(events(previewEvent) + "data: {")), leave: true, want: unpriced},
		"cancelled as it arrives":        {server: thenSilent(plain(`{"data":[`)), want: unpriced},
		"cancelled holding a preview":    {server: thenSilent(streamed(events(previewEvent))), hold: time.Hour, want: unpriced},
		"a stream that ends with no end": {server: streamed(events(previewEvent)), want: unpriced},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(harness.WithBudget(t.Context(), harness.Budget{MaxModelCalls: 9}), time.Minute)
			defer cancel()
			for piece, err := range model.Stream(ctx, once(t, c.server).ImageMaker(), toDraw) {
				require.Equal(t, piece.Result != nil, err != nil, name)
				if time.Sleep(c.hold); c.leave {
					break
				}
			}
			got := harness.Spent(ctx).Usage
			require.Equal(t, c.want.UnpricedCalls, got.UnpricedCalls, name)
			require.Equal(t, c.want.Cost.String(), got.Cost.String(), name)
		})
	}
}

func TestTheStandInBillsNoPictureThatWasLeft(t *testing.T) {
	srv := operating(t, ort.Reply{Delay: time.Hour})
	for piece, err := range model.Stream(t.Context(), srv.Client().ImageMaker(), toDraw) {
		require.NoError(t, err)
		require.NotNil(t, piece.Preview)
		break
	}
	srv.Close()
	require.Zero(t, srv.Billed().Cost.Sign())
}

func TestFinishedPicturesOutliveAnErrorAndAreNotBoughtAgain(t *testing.T) {
	server := inTurn(streamed(events(pictureEvent)))
	res, err := newClient(t, openrouter.Config{Transport: offering(twoOffers, server)}).ImageMaker().
		Do(t.Context(), altered(toDraw, func(r *model.ImageRequest) { r.Count = 2 }))
	require.ErrorIs(t, err, model.ErrTruncated)
	require.Len(t, res.Images, 1)
	require.Len(t, server.requests, 1)
	require.Equal(t, 1, res.Usage.UnpricedCalls)
}

func TestSeveralBillsInOneStreamAreLookedUp(t *testing.T) {
	server := inTurn(respond(200, events(pictureEvent, pictureEvent)+done, "Content-Type", eventStream, "X-Generation-Id", "gen-7"),
		plain(`{"data":{"total_cost":0.004}}`))
	res, err := once(t, offering(twoOffers, server)).ImageMaker().Do(t.Context(), altered(toDraw, func(r *model.ImageRequest) { r.Count = 2 }))
	require.NoError(t, err)
	require.Equal(t, model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.004")}, res.Usage)
}

const twoOffers = `{"endpoints":[
	{"provider_slug":"alpha","provider_tag":null,"supported_parameters":{"n":{"type":"range","min":1,"max":4},
		"resolution":{"type":"enum","values":["1K"]},"seed":{"type":"boolean"},"input_references":{"type":"range","min":0,"max":1}},
	 "pricing":[{"billable":"output_image","unit":"image","cost_usd":0.02},{"billable":"input_image","unit":"image","cost_usd":0.1}]},
	{"provider_slug":"beta","provider_tag":"beta/eu","supported_parameters":{"n":{"type":"range","min":1,"max":4},
		"resolution":{"type":"enum","values":["1K","4K"]},"input_references":{"type":"range","min":0,"max":0}},
	 "pricing":[{"billable":"output_image","unit":"image","cost_usd":0.03,"variant":"1k"},{"billable":"output_image","unit":"image","cost_usd":0.06,"variant":"4k"}]}]}`

// offering answers the look-up of an image model, and leaves the rest to next.
func offering(offers string, next http.RoundTripper) responder {
	return func(r *http.Request) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/endpoints") {
			return plain(offers)(r)
		}
		return next.RoundTrip(r)
	}
}

func TestAPictureGoesOnlyToProvidersThatHonourIt(t *testing.T) {
	for _, c := range []struct {
		change            func(*model.ImageRequest)
		provider, refusal string
	}{
		{change: func(r *model.ImageRequest) { r.Resolution, r.Routing = "1K", routing.New().RequireParameters(true) }},
		{change: func(r *model.ImageRequest) { r.Resolution = "4K" }, provider: `{"only":["beta/eu"]}`},
		{change: func(r *model.ImageRequest) { r.Seed = new(0) }, provider: `{"only":["alpha"]}`},
		{change: func(r *model.ImageRequest) { r.References = []model.Media{tinyPNG} }, provider: `{"only":["alpha"]}`},
		{change: func(r *model.ImageRequest) { r.References = []model.Media{tinyPNG, tinyPNG} }, refusal: "at most 1 References"},
		{change: func(r *model.ImageRequest) { r.Resolution, r.Seed = "4K", new(1) }, refusal: "resolution 4K"},
		{change: func(r *model.ImageRequest) { r.Seed, r.Routing = new(1), routing.New().Only("beta") }, refusal: "honour seed"},
	} {
		server := inTurn(plain(onePicture))
		_, err := drawing(c.change)(t.Context(), once(t, offering(twoOffers, server)))
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
			require.Empty(t, server.requests)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, c.provider, field(t, server.bodies[0], "provider"))
	}
}

func TestOffersAreFetchedOnceAndOutliveAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := inTurn(respond(500, ""), plain(twoOffers), respond(500, ""))
		maker := once(t, server).ImageMaker()
		_, err := maker.Do(t.Context(), altered(toDraw, func(r *model.ImageRequest) { r.Seed = new(1) }))
		require.ErrorIs(t, err, model.ErrUnavailable, "settings that cannot be checked are not sent")
		for fetches := 2; fetches <= 3; fetches++ {
			var callers sync.WaitGroup
			for range 5 {
				callers.Go(func() {
					if can, err := maker.(model.Capable).Capabilities(t.Context(), painter); err != nil || len(can.Parameters["resolution"]) != 2 {
						t.Errorf("got %v, %v", can, err)
					}
				})
			}
			callers.Wait()
			require.Len(t, server.requests, fetches)
			time.Sleep(time.Hour)
		}
	})
}
