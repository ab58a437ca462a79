package middleware_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

var (
	sunset  = model.VideoRequest{Model: "google/veo-3.1-lite", Prompt: "A sunset", Duration: 4 * time.Second}
	eagerly = model.Polling{Interval: time.Millisecond}
)

// filmMakers each retry, and crash at their nth call if that is not 0.
var filmMakers = map[string]func(remote model.VideoMaker, n int64) model.Operation[model.VideoRequest, model.Clips]{
	"around the remote": func(remote model.VideoMaker, n int64) model.Operation[model.VideoRequest, model.Clips] {
		layers := []middleware.Layer{middleware.Retry(quickly), crashAt(n)}
		return model.Await(must(middleware.Remote(remote, append([]middleware.Layer{middleware.Preflight()}, layers...), layers)), eagerly)
	},
	"around the wait": func(remote model.VideoMaker, n int64) model.Operation[model.VideoRequest, model.Clips] {
		layers := []middleware.Layer{crashAt(n)}
		return must(middleware.Operation(model.Await(must(middleware.Remote(remote, layers, layers)), eagerly), middleware.Retry(quickly), middleware.Preflight()))
	},
}

func TestTheClientsJobIsBoughtOnce(t *testing.T) {
	for name, wrap := range filmMakers {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.ScriptJobs(openroutertest.Job{StartFault: openroutertest.Drop{}})
			clips, err := wrap(s.client.VideoMaker(), 0).Do(t.Context(), sunset)
			require.ErrorIs(t, err, model.ErrOutcomeUnknown)
			require.Equal(t, model.Usage{ModelCalls: 1, UnpricedCalls: 1}, clips.Usage)
			require.Len(t, s.Jobs(), 1)

			// The fourth call is the second poll, after two starts.
			for _, crash := range []int64{0, 4} {
				s := start(t)
				s.ScriptJobs(openroutertest.Job{StartFault: openroutertest.HTTPError{Status: 429}}, openroutertest.Job{Polls: 2})
				op, want := wrap(s.client.VideoMaker(), crash), model.Usage{ModelCalls: 2, Cost: usd("0.2")}
				film := func(ctx context.Context) (string, model.Usage, error) {
					clips, err := op.Do(ctx, sunset)
					return "", clips.Usage, err
				}
				if crash == 0 {
					ctx := capped(t.Context(), "1")
					_, usage, err := film(ctx)
					require.NoError(t, err)
					require.Equal(t, want, usage)
					require.Equal(t, want, harness.Spent(ctx).Usage)
				} else {
					res := interrupted(t.Context(), t, film)
					require.Equal(t, want, res.State.Usage)
					require.Equal(t, want, res.Usage)
				}
				require.Len(t, s.Jobs(), 1)
			}
		})
	}
}

// requireOrdered streams op with and without the validator.
func requireOrdered[Req, Res any](t *testing.T, op model.Operation[Req, Res], req Req) {
	t.Helper()
	shown := func(op model.Operation[Req, Res]) (all []byte) {
		for piece, err := range model.Stream(t.Context(), op, req) {
			require.NoError(t, err)
			if all = append(all, piece.Chunk...); piece.Preview != nil {
				all = append(all, piece.Preview.Data...)
			}
			if piece.Whole {
				all = append(all, "whole"...)
			}
		}
		return all
	}
	want := shown(op)
	require.NotEmpty(t, want)
	require.Equal(t, want, shown(must(middleware.Operation(op, middleware.Ordered()))))
}

func TestTheClientsStreamsAreInOrder(t *testing.T) {
	s := start(t)
	s.Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Reasoning: "Hm.", Text: "Let me look.", ToolCalls: []model.ToolCall{{Name: "f", Arguments: "{}"}}}
	})
	resp, err := model.Collect(stream(t.Context(), must(middleware.Chat(s.client, middleware.Ordered(), middleware.Preflight()))))
	require.NoError(t, err)
	require.Equal(t, must(s.client.Complete(t.Context(), hello)).Message.Text(), resp.Message.Text())
	require.Len(t, resp.Message.ToolCalls(), 1)

	makes := func(output model.Modality) string {
		for _, m := range openroutertest.Models() {
			if len(m.Outputs) == 1 && m.Outputs[0] == output {
				return m.ID
			}
		}
		panic("no model makes " + output)
	}
	requireOrdered(t, s.client.ImageMaker(), model.ImageRequest{Model: makes("image"), Prompt: "A sunset"})
	requireOrdered(t, s.client.Speaker(), model.SpeechRequest{Model: makes("speech"), Text: "Hello there.", Voice: "alloy"})
}
