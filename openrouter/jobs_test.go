package openrouter_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

var (
	sunset  = model.VideoRequest{Model: "google/veo-3.1-lite", Prompt: "A sunset", Duration: 4 * time.Second}
	eagerly = model.Polling{Interval: time.Millisecond}
	still   = model.Media{MIME: "image/png", Data: []byte("png")}
)

func filmed(t *testing.T, srv *ort.Server, course ort.Job) model.Clips {
	t.Helper()
	srv.ScriptJobs(course)
	clips, err := model.Await(srv.Client().VideoMaker(), eagerly).Do(t.Context(), sunset)
	require.NoError(t, err)
	return clips
}

func TestAVideoIsPolledByItsTicketAlone(t *testing.T) {
	srv := ort.Start(t)
	down := ort.HTTPError{Status: 502}
	srv.ScriptJobs(ort.Job{Polls: 1, Clips: [][]byte{[]byte("one"), []byte("two")}, PollFaults: []ort.Fault{nil, down, down, down, ort.Cut{}}})
	job, err := srv.Client().VideoMaker().Start(t.Context(), sunset)
	require.NoError(t, err)
	require.Equal(t, model.Usage{ModelCalls: 1, UnpricedCalls: 1}, job.Usage)

	other, polling := newClient(t, srv.Config()), eagerly
	var seen []string
	polling.OnProgress = func(p model.Progress) { seen = append(seen, fmt.Sprint(p.Status, " ", p.Err != nil)) }
	job, err = model.Wait(t.Context(), other.VideoMaker(), job.Ticket, polling)
	require.NoError(t, err)
	require.Equal(t, []string{"running false", "running true", "completed false"}, seen)
	require.Equal(t, model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.2")}, job.Usage)
	require.Equal(t, sunset.Model, job.Result.Model)

	var film strings.Builder
	mime, err := other.Download(t.Context(), job.Result.Clips[1], &film)
	require.NoError(t, err)
	require.Equal(t, "video/mp4 two", mime+" "+film.String())
}

func TestAVideoThatCannotBeHonouredIsNotBought(t *testing.T) {
	srv := ort.Start(t)
	for want, change := range map[string]func(*model.VideoRequest){
		"no model":                    func(r *model.VideoRequest) { r.Model = "" },
		`did you mean "google/veo`:    func(r *model.VideoRequest) { r.Model = "google/veo-3.1-lit" },
		"needs a Prompt":              func(r *model.VideoRequest) { r.Prompt = "" },
		"whole seconds":               func(r *model.VideoRequest) { r.Duration = 4 },
		"duration 5 (only 4, 6, 8)":   func(r *model.VideoRequest) { r.Duration = 5 * time.Second },
		"aspect_ratio 1:1":            func(r *model.VideoRequest) { r.AspectRatio = "1:1" },
		"either Size":                 func(r *model.VideoRequest) { r.Size, r.Resolution = "1280x720", "1080p" },
		"cannot read audio":           func(r *model.VideoRequest) { r.References = model.Parts{model.Audio{Media: still}} },
		"reference 0 is a model.Text": func(r *model.VideoRequest) { r.References = model.Parts{model.Text{Text: "x"}} },
		"LastFrame: media needs":      func(r *model.VideoRequest) { r.LastFrame = &model.Media{} },
		"beside a frame": func(r *model.VideoRequest) {
			r.FirstFrame, r.References = &still, model.Parts{model.Image{Media: still}}
		},
		"by only": func(r *model.VideoRequest) { r.Routing = routing.New().Only("google") },
	} {
		req := sunset
		change(&req)
		_, err := srv.Client().VideoMaker().Start(t.Context(), req)
		require.ErrorContains(t, err, want)
	}
	cfg := srv.Config()
	cfg.Routing = routing.New().RequireZeroDataRetention()
	_, err := newClient(t, cfg).VideoMaker().Start(t.Context(), sunset)
	require.ErrorIs(t, err, model.ErrUnsupported)
	_, err = newClient(t, cfg).ChatBatcher().Start(t.Context(), []model.Request{hi})
	require.ErrorContains(t, err, "zdr")
	require.Empty(t, srv.Jobs())
}

func TestOnlyAStartThatWasTurnedAwayIsSentAgain(t *testing.T) {
	for _, fault := range []ort.Fault{
		ort.Drop{}, ort.Cut{}, ort.NullChoices{}, ort.ErrorInBody{}, ort.HTTPError{Status: 500}, ort.HTTPError{Status: 504}, ort.Raw{Status: 502, Body: "<html>"},
	} {
		srv := ort.Start(t)
		srv.ScriptJobs(ort.Job{StartFault: fault})
		job, err := srv.Client().VideoMaker().Start(t.Context(), sunset)
		require.ErrorIs(t, err, model.ErrOutcomeUnknown, "%#v", fault)
		require.False(t, typed(t, err).Retryable)
		require.Equal(t, model.Job[model.Clips]{Usage: model.Usage{ModelCalls: 1, UnpricedCalls: 1}}, job)
	}
	srv := ort.Start(t)
	srv.ScriptJobs(ort.Job{StartFault: ort.HTTPError{Status: 429}}, ort.Job{StartFault: ort.HTTPError{Status: 503}})
	require.Equal(t, model.Usage{ModelCalls: 3, Cost: model.MustUSD("0.2")}, filmed(t, srv, ort.Job{}).Usage)
	require.Len(t, srv.Jobs(), 1)
}

func TestTheCostOfAVideoIsNeverTakenForZero(t *testing.T) {
	srv := ort.Start(t)
	require.Equal(t, "0.2", filmed(t, srv, ort.Job{NoCost: true}).Usage.Cost.String())
	require.Equal(t, "0.2", filmed(t, srv, ort.Job{BYOK: true}).Usage.Cost.String())
	require.Equal(t, 1, filmed(t, ort.Start(t, ort.WithGenerationLag(100)), ort.Job{NoCost: true}).Usage.UnpricedCalls)

	srv.ScriptJobs(ort.Job{End: model.JobFailed, Reason: "refused for " + srv.Config().APIKey})
	clips, err := model.Await(srv.Client().VideoMaker(), eagerly).Do(t.Context(), sunset)
	failed, _ := errors.AsType[*model.JobError](err)
	require.Equal(t, "refused for [key]", failed.Reason)
	require.Equal(t, model.Usage{ModelCalls: 1, Cost: model.MustUSD("0")}, clips.Usage)
}

func TestAnEndWithNoCostIsUnknownUnlessNothingWasAnswered(t *testing.T) {
	video, err := once(t, plain(`{"status":"failed","error":"No."}`)).VideoMaker().Poll(t.Context(), "video/v")
	require.NoError(t, err)
	require.Equal(t, model.Usage{ModelCalls: 1, UnpricedCalls: 1}, video.Usage)
	for counts, unpriced := range map[string]int{`null`: 2, `{}`: 2, `{"completed":1}`: 2, `{"completed":0}`: 0} {
		batch, err := once(t, plain(`{"status":"failed","request_counts":`+counts+`}`)).ChatBatcher().Poll(t.Context(), "chat-batch/b?count=2")
		require.NoError(t, err)
		require.Equal(t, unpriced, batch.Usage.UnpricedCalls, counts)
	}
}

func TestAPollRefusesWhatItCannotRead(t *testing.T) {
	for _, answer := range []string{``, `{}`, `[]`, `{"status":"done"}`, `{"id":"other","status":"completed"}`, `{"status":"completed"}`} {
		_, err := once(t, plain(answer)).ChatBatcher().Poll(t.Context(), "chat-batch/b?count=1")
		require.ErrorIs(t, err, model.ErrBadResponse, answer)
	}
	for _, ticket := range []model.Ticket{"", "video/b", "chat-batch/..?count=1", "chat-batch/b", "chat-batch/b?count=999999999999"} {
		_, err := once(t, plain(`{}`)).ChatBatcher().Poll(t.Context(), ticket)
		require.ErrorIs(t, err, model.ErrInvalidRequest, ticket)
	}
}

func questions(n int) (all []model.Request) {
	for i := range n {
		all = append(all, model.Request{Messages: []model.Message{model.User(fmt.Sprint("question ", i))}})
	}
	return all
}

func TestABatchHasOneOutcomeAtEachIndex(t *testing.T) {
	srv := ort.Start(t)
	srv.Script(ort.Say("zero"), ort.Fail(ort.HTTPError{Status: 429}), ort.Say("two"), ort.Say("three"), ort.Call("f", "{}"))
	srv.ScriptJobs(ort.Job{Polls: 2, Missing: []int{2}, Repeated: []int{3}})
	job, err := srv.Client().ChatBatcher().Start(t.Context(), questions(5))
	require.NoError(t, err)
	polling := eagerly
	var done []int
	polling.OnProgress = func(p model.Progress) { done = append(done, p.Done, p.Total) }
	job, err = model.Wait(t.Context(), newClient(t, srv.Config()).ChatBatcher(), job.Ticket, polling)
	require.NoError(t, err)
	require.Equal(t, []int{0, 5, 1, 5, 5, 5}, done)
	require.Equal(t, srv.Billed(), job.Usage)

	stored, err := json.Marshal(job.Result)
	require.NoError(t, err)
	var again model.Batch[model.Response]
	require.NoError(t, json.Unmarshal(stored, &again))
	for _, items := range [][]model.Item[model.Response]{job.Result.Items, again.Items} {
		require.Len(t, items, 5)
		require.NoError(t, errors.Join(items[0].Err, items[4].Err))
		require.Equal(t, "zero", items[0].Result.Message.Text())
		require.ErrorIs(t, items[1].Err, model.ErrRateLimited)
		require.ErrorContains(t, items[2].Err, "no result")
		require.ErrorContains(t, items[3].Err, "more than one")
		require.Equal(t, "f", items[4].Result.Message.ToolCalls()[0].Name)
	}
}

func TestABatchOfEmbeddingsChecksEachAnswer(t *testing.T) {
	srv := ort.Start(t)
	srv.ScriptOperations(ort.Result{}, ort.Result{Vectors: [][]float32{{1, 0, 0}}}, ort.Result{Vectors: [][]float32{{1}, {2}}})
	req := model.EmbedRequest{Model: "openai/text-embedding-3-small", Texts: []string{"a", "b"}, Dimensions: 3}
	batch, err := model.Await(srv.Client().EmbedBatcher(), eagerly).Do(t.Context(), []model.EmbedRequest{req, req, req})
	require.NoError(t, err)
	require.NoError(t, batch.Items[0].Err)
	require.Len(t, batch.Items[0].Result.Vectors, 2)
	require.ErrorContains(t, batch.Items[1].Err, "1 vectors for 2 inputs")
	require.ErrorContains(t, batch.Items[2].Err, "1 dimensions, not 3")
	require.Equal(t, srv.Billed().Cost, batch.Usage.Cost)
}

func TestABatchThatCannotBeHonouredIsNotBought(t *testing.T) {
	srv := ort.Start(t)
	for want, change := range map[string]func(*model.Request){
		"request 1: a batch has one model":       func(r *model.Request) { r.Model = "example/small" },
		"with media; use model.FanOut":           func(r *model.Request) { r.Messages[0].Parts = model.Parts{model.Image{Media: still}} },
		"fallback":                               func(r *model.Request) { r.Fallbacks = []string{"example/small"} },
		"data_collection":                        func(r *model.Request) { r.Routing = routing.New().DenyDataCollection() },
		"request 1: the request has no messages": func(r *model.Request) { r.Messages = nil },
	} {
		requests := questions(2)
		change(&requests[1])
		_, err := srv.Client().ChatBatcher().Start(t.Context(), requests)
		require.ErrorContains(t, err, want)
	}
	_, err := srv.Client().EmbedBatcher().Start(t.Context(), nil)
	require.ErrorIs(t, err, model.ErrInvalidRequest)
	require.Empty(t, srv.Jobs())
}

func FuzzBatchResults(f *testing.F) {
	f.Add(`{"custom_id":"0-1-0","response":{"status_code":200,"body":{"data":[{"embedding":[1]}],"choices":[{"message":{"content":"a"}}]}}}`)
	f.Add(`{"custom_id":"1","response":{"status_code":500,"body":"x"}},{"custom_id":"0","error":7},{"custom_id":"-1"},null`)
	f.Add(`{"custom_id":"0","response":{"body":null}},{"custom_id":"1-99999999999-0","response":{"body":{"data":[{}]}}}`)
	f.Fuzz(func(t *testing.T, results string) {
		client := once(t, plain(`{"status":"completed","results":[`+results+`]}`))
		oneOutcomeEach(t, client.ChatBatcher(), "chat-batch", func(r model.Response) bool {
			return len(r.Message.Parts) > 0 || r.FinishReason != "" || r.Refusal != ""
		})
		oneOutcomeEach(t, client.EmbedBatcher(), "embeddings-batch", func(r model.Embeddings) bool { return len(r.Vectors) > 0 })
	})
}

func oneOutcomeEach[Req, Res any](t *testing.T, b model.Batcher[Req, Res], kind model.Ticket, filled func(Res) bool) {
	job, err := b.Poll(context.Background(), kind+"/b?count=2")
	if err != nil {
		require.NotEmpty(t, typed(t, err).Kind)
	} else if job.Result != nil {
		require.Len(t, job.Result.Items, 2)
		for _, item := range job.Result.Items {
			require.True(t, item.Err != nil || filled(item.Result))
		}
	}
}

var _ model.Downloader = (*openrouter.Client)(nil)
