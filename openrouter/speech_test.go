package openrouter_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func sounding(mime, sound string) responder {
	return respond(200, sound, "Content-Type", mime, "X-Generation-Id", "gen-tts-1")
}

func TestSpeechComesInWholeSamplesBeforeItsBill(t *testing.T) {
	server := inTurn(sounding("audio/pcm;rate=24000", "aabbccddee").inPieces(3), plain(`{"data":{"total_cost":0.0003,"provider_name":"Alpha"}}`))
	var chunks []string
	for piece, err := range model.Stream(t.Context(), once(t, server).Speaker(), altered(toSpeak, func(r *model.SpeechRequest) { r.Format = "pcm" })) {
		require.NoError(t, err)
		if piece.Result == nil {
			require.Len(t, server.requests, 1)
			chunks = append(chunks, fmt.Sprint(string(piece.Chunk), " ", piece.MIME, " ", piece.Whole))
			clear(piece.Chunk) // it is the caller's
			continue
		}
		require.Equal(t, model.Media{MIME: "audio/pcm;rate=24000", Data: []byte("aabbccddee")}, piece.Result.Audio)
		require.Equal(t, model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.0003")}, piece.Result.Usage)
		require.Equal(t, model.Outcome{ID: "gen-tts-1", Model: reader, Provider: "Alpha"}, piece.Result.Outcome)
	}
	const more = " audio/pcm;rate=24000 false"
	require.Equal(t, []string{"aa" + more, "bbcc" + more, "dd" + more, "ee" + more, "  true"}, chunks)
	require.Equal(t, "gen-tts-1", server.requests[1].URL.Query().Get("id"))
}

func TestSpeechWhoseBillIsNotFoundHasAnUnknownCost(t *testing.T) {
	hangs := responder(func(r *http.Request) (*http.Response, error) { <-r.Context().Done(); return nil, r.Context().Err() })
	for _, lookUp := range []responder{respond(404, ""), respond(500, ""), plain(`{"data":{}}`), hangs} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			res, err := once(t, inTurn(sounding("audio/mpeg", "sound"), lookUp)).Speaker().Do(t.Context(), toSpeak)
			require.NoError(t, err)
			require.Equal(t, "sound", string(res.Audio.Data))
			require.Equal(t, unpriced, res.Usage)
			require.LessOrEqual(t, time.Since(began), 20*time.Second)
		})
	}
}

func TestSpeechThatIsLeftIsSettledByTheBudget(t *testing.T) {
	srv := operating(t)
	ctx := harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("1")})
	for _, err := range model.Stream(ctx, srv.Client().Speaker(), toSpeak) {
		require.NoError(t, err)
		break
	}
	require.Equal(t, 1, harness.Spent(ctx).Usage.UnpricedCalls)
	require.Equal(t, srv.Billed(), harness.Reconcile(ctx).Usage)
}

func TestSpeechMustBeSoundOfTheFormatAskedFor(t *testing.T) {
	for want, server := range map[string]responder{
		"is audio/pcm, and not the mp3": sounding("audio/pcm", "aa"),
		"holds no sound":                sounding("audio/mpeg", ""),
		"no such voice":                 plain(`{"error":{"code":400,"message":"no such voice"}}`),
	} {
		res, err := once(t, server).Speaker().Do(t.Context(), toSpeak)
		require.ErrorContains(t, err, want)
		require.Zero(t, res.Audio)
	}
}

func TestTheStandInTranscribesItsOwnSpeech(t *testing.T) {
	client := operating(t).Client()
	for _, format := range []string{"", "pcm"} {
		speech, err := client.Speaker().Do(t.Context(), model.SpeechRequest{Model: reader, Text: "Good day", Format: format})
		require.NoError(t, err)
		res, err := client.Transcriber().Do(t.Context(), model.TranscriptionRequest{Model: scribe, Audio: speech.Audio, Segments: true, Words: true})
		require.NoError(t, err)
		const word = 250 * time.Millisecond
		require.Equal(t, model.Transcript{
			Text: "Good day", Language: "en", Duration: 2 * word, Segments: []model.Span{{Text: "Good day", End: 2 * word}},
			Words: []model.Span{{Text: "Good", End: word}, {Text: "day", Start: word, End: 2 * word}}, Receipt: res.Receipt,
		}, res)
	}
}

func TestATranscriptMayBeEmptyButMustHaveItsTimes(t *testing.T) {
	timed := func(ctx context.Context, text string) (model.Transcript, error) {
		return once(t, plain(`{"text":"`+text+`","usage":{"seconds":1.5,"cost":0.1}}`)).Transcriber().
			Do(ctx, model.TranscriptionRequest{Model: scribe, Audio: ort.Spoken(""), Words: true})
	}
	res, err := timed(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, 1500*time.Millisecond, res.Duration)

	res, err = timed(t.Context(), "Hi")
	require.ErrorIs(t, err, model.ErrUnsupported)
	require.Equal(t, "Hi", res.Text)
	require.Equal(t, "0.1", res.Usage.Cost.String())
}
