package middleware_test

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

var errCrash = &run.SuspendedError{Err: errBoom}

// crashAt leaves in the journal what a crash before the nth call would.
func crashAt(n int64) middleware.Layer {
	var calls atomic.Int64
	return middleware.Around(func(ctx context.Context, next func(context.Context) error) error {
		if calls.Add(1) == n {
			return errCrash
		}
		return next(ctx)
	})
}

type outcome struct {
	Text  string
	Usage model.Usage
}

// interrupted runs a node that must be suspended once, and resumes it.
func interrupted(ctx context.Context, t *testing.T, node func(context.Context) (string, model.Usage, error)) mesh.Result[outcome] {
	return interruptedUnder(ctx, t, harness.Budget{MaxCost: usd("1")}, node)
}

func interruptedUnder(ctx context.Context, t *testing.T, limits harness.Budget, node func(context.Context) (string, model.Usage, error)) mesh.Result[outcome] {
	store := must(sqlstore.Open(ctx, filepath.Join(t.TempDir(), "runs.db"), sqlstore.WithoutSync()))
	defer store.Close()
	g := mesh.NewGraph[outcome]()
	g.AddFunc("node", func(ctx context.Context, _ outcome) (o outcome, err error) {
		o.Text, o.Usage, err = node(ctx)
		return o, err
	})
	g.AddEdge(mesh.Start, "node")
	g.AddEdge("node", mesh.End)
	p := must(g.Compile("p", mesh.WithStore(store)))
	_, err := p.Run(harness.WithBudget(ctx, limits), outcome{}, mesh.WithRunID("r"))
	require.ErrorIs(t, err, run.ErrSuspended)
	res, err := p.Resume(ctx, "r")
	require.NoError(t, err)
	return res
}

func TestACrashAmongAttemptsPaysForNoneTwice(t *testing.T) {
	say, retry := openroutertest.Say, middleware.Retry(quickly)
	type replies = []openroutertest.Reply
	for stack, c := range map[string]struct {
		replies replies
		layers  func(backup model.Chat) []middleware.Layer
	}{
		"retry": {replies{billedFailure, billedFailure, say("best")}, func(model.Chat) []middleware.Layer {
			return []middleware.Layer{retry, crashAt(3)}
		}},
		"best of": {replies{say("best"), billedFailure, say("b"), say("c")}, func(model.Chat) []middleware.Layer {
			return []middleware.Layer{middleware.BestOf(3, 1, longest), retry, crashAt(4)}
		}},
		"best of, at once": {replies{say("a"), say("best"), say("b"), say("c")}, func(model.Chat) []middleware.Layer {
			return []middleware.Layer{middleware.BestOf(4, 4, longest), crashAt(4)}
		}},
		"before the choice": {replies{say("best"), say("b")}, func(model.Chat) []middleware.Layer {
			var chosen atomic.Bool
			return []middleware.Layer{middleware.BestOf(2, 2, func(ctx context.Context, req model.Request, all []model.Response) (int, error) {
				if !chosen.Swap(true) {
					return 0, errCrash
				}
				return longest(ctx, req, all)
			})}
		}},
		"failover": {replies{billedFailure, billedFailure, say("best")}, func(backup model.Chat) []middleware.Layer {
			return []middleware.Layer{middleware.FailoverChat(must(middleware.Chat(backup, retry, crashAt(2))), middleware.FailoverConfig{})}
		}},
		"a user's layer": {replies{say("a"), say("best")}, func(model.Chat) []middleware.Layer {
			return []middleware.Layer{twice, crashAt(2)}
		}},
	} {
		for _, kind := range []string{"client", "foreign"} {
			for caller, call := range callers {
				t.Run(stack+"/"+kind+"/"+caller, func(t *testing.T) {
					t.Parallel()
					s := start(t)
					s.Script(c.replies...)
					chat := must(middleware.Chat(makes[kind](s), c.layers(s.foreign())...))
					res := interrupted(catalog.NewContext(t.Context(), s.client.Catalog()), t,
						func(ctx context.Context) (string, model.Usage, error) { return call(ctx, chat) })
					require.Len(t, s.Requests(), len(c.replies))
					require.Equal(t, outcome{"best", s.Billed()}, res.State)
					require.Equal(t, s.Billed(), res.Usage)
				})
			}
		}
	}
}

func TestAReplayDoesNotDependOnABreaker(t *testing.T) {
	for caller, call := range callers {
		t.Run(caller, func(t *testing.T) {
			s, passes := start(t), 0
			s.Script(openroutertest.Say("backup"))
			down := middleware.Around(func(ctx context.Context, next func(context.Context) error) error {
				if passes == 1 {
					return errBusy
				}
				return next(ctx)
			})
			chat := must(middleware.Chat(s.client, middleware.FailoverChat(s.client, middleware.FailoverConfig{Model: modelID + ":nitro"}), down))
			res := interrupted(t.Context(), t, func(ctx context.Context) (string, model.Usage, error) {
				passes++
				text, usage, err := call(ctx, chat)
				if passes == 1 && err == nil {
					err = errCrash
				}
				return text, usage, err
			})
			require.Len(t, s.Requests(), 1)
			require.Equal(t, outcome{"backup", s.Billed()}, res.State)
		})
	}
}

func TestAnOperationOfAnotherMakeIsJournaled(t *testing.T) {
	var calls atomic.Int64
	counted := model.Func[model.EmbedRequest, model.Embeddings](func(ctx context.Context, req model.EmbedRequest) (model.Embeddings, error) {
		return embedder([]float32{float32(calls.Add(1))}).Do(ctx, req)
	})
	first := middleware.BestOf(3, 1, func(context.Context, model.EmbedRequest, []model.Embeddings) (int, error) { return 0, nil })
	op := must(middleware.Operation(must(middleware.Metered(counted, "embeddings", twoCents)), first, crashAt(3)))
	res := interrupted(t.Context(), t, func(ctx context.Context) (string, model.Usage, error) {
		res, err := op.Do(ctx, model.EmbedRequest{Texts: []string{"a"}})
		if err == nil {
			require.Equal(t, [][]float32{{1}}, res.Vectors)
		}
		return "", res.Usage, err
	})
	require.EqualValues(t, 3, calls.Load())
	require.Equal(t, cents(3), res.State.Usage)
	require.Equal(t, cents(3), res.Usage)
}
