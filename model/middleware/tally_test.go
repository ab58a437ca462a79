package middleware_test

import (
	"context"
	"encoding/json"
	"iter"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestWhatALayerAsksItselfIsCountedOnce(t *testing.T) {
	for name, layer := range map[string]func(model.Chat) middleware.Layer{
		"instead": func(other model.Chat) middleware.Layer {
			return middleware.Plain(func(ctx context.Context, req model.Request, _ chatFunc) (model.Response, error) {
				return other.Complete(ctx, req)
			})
		},
		"streamed instead": func(other model.Chat) middleware.Layer {
			return middleware.Stream(func(ctx context.Context, req model.Request, _ deltaFunc) iter.Seq2[model.Delta, error] {
				return other.(model.Streamer).Stream(ctx, req)
			})
		},
		"afterwards": func(other model.Chat) middleware.Layer {
			return middleware.Plain(func(ctx context.Context, req model.Request, next chatFunc) (model.Response, error) {
				must(next(ctx, req))
				req.Messages = []model.Message{model.User("x")}
				return other.Complete(ctx, req)
			})
		},
		"summed": func(other model.Chat) middleware.Layer {
			return middleware.Plain(func(ctx context.Context, req model.Request, next chatFunc) (model.Response, error) {
				resp := must(next(ctx, req))
				resp.Usage = resp.Usage.Add(must(other.Complete(ctx, req)).Usage)
				return resp, nil
			})
		},
	} {
		for _, kind := range []string{"client", "foreign"} {
			for caller, call := range callers {
				t.Run(name+"/"+kind+"/"+caller, func(t *testing.T) {
					s := start(t)
					s.Script(openroutertest.Say("a long draft"), openroutertest.Say("hi"))
					ctx := harness.WithBudget(t.Context(), harness.Budget{MaxModelCalls: 9})
					_, usage, err := call(ctx, must(middleware.Chat(s.client, layer(makes[kind](s)))))
					require.NoError(t, err)
					require.Equal(t, s.Billed(), usage)
					require.Equal(t, s.Billed(), harness.Spent(ctx).Usage)
				})
			}
		}
	}
}

var elsewhere = middleware.Plain(func(ctx context.Context, req model.Request, _ chatFunc) (model.Response, error) {
	return scripted(say("hi")).Complete(ctx, req)
})

func TestWhatALayerSpendsUnreservedStopsACap(t *testing.T) {
	ctx := capped(t.Context(), "1")
	resp, err := must(middleware.Chat(scripted(), elsewhere)).Complete(ctx, hello)
	require.ErrorContains(t, err, "beyond its bound")
	require.Equal(t, cent, resp.Usage)
	require.Equal(t, cent, harness.Spent(ctx).Usage)
}

func TestWhatALayerSpendsIsJournaled(t *testing.T) {
	chat, passes := must(middleware.Chat(scripted(), elsewhere)), 0
	res := interruptedUnder(t.Context(), t, harness.Budget{}, func(ctx context.Context) (string, model.Usage, error) {
		resp, err := chat.Complete(ctx, hello)
		if passes++; passes == 1 {
			err = errCrash
		}
		return "", resp.Usage, err
	})
	require.Equal(t, cent, res.Usage)
}

func TestACacheThatOutlivesItsStackIsFree(t *testing.T) {
	var stored []byte
	disk := middleware.Plain(func(ctx context.Context, req model.Request, next chatFunc) (resp model.Response, err error) {
		if stored == nil {
			stored = must(json.Marshal(must(next(ctx, req))))
		}
		err = json.Unmarshal(stored, &resp)
		return resp, err
	})
	for _, want := range []model.Usage{cent, {}} {
		resp := must(must(middleware.Chat(scripted(say("hi")), disk)).Complete(t.Context(), hello))
		require.Equal(t, want, resp.Usage)
		require.Nil(t, resp.Counted)
	}
}
