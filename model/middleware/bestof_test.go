package middleware_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/run"
)

func TestBestOfBillsAllAndBoundsThem(t *testing.T) {
	plainAndStreamed(t, func(t *testing.T, ask ask) {
		synctest.Test(t, func(t *testing.T) {
			slow := middleware.Around(func(ctx context.Context, next func(context.Context) error) error {
				time.Sleep(time.Second)
				return next(ctx)
			})
			judge, began := must(middleware.Chat(scripted(say("ok")))), time.Now()
			best := middleware.BestOf(5, 2, func(ctx context.Context, req model.Request, candidates []model.Response) (int, error) {
				require.Len(t, candidates, 4)
				must(judge.Complete(ctx, req))
				return longest(ctx, req, candidates)
			})
			client := scripted(say("a"), turn{[]string{"long, and broken"}, errBoom}, say("a", "bc"), say("ab"))
			requireAnswer(t, "abc", cents(6))(ask(t.Context(), must(middleware.Chat(client, best, slow))))
			require.Equal(t, 3*time.Second, time.Since(began))
			require.Zero(t, client.streams.Load())
		})
	})
}

func TestBestOfFails(t *testing.T) {
	picks := func(i int, err error) func(context.Context, model.Request, []model.Response) (int, error) {
		return func(context.Context, model.Request, []model.Response) (int, error) { return i, err }
	}
	for want, c := range map[string]struct {
		turns  []turn
		choose func(context.Context, model.Request, []model.Response) (int, error)
		calls  int
	}{
		"all 3 candidates failed, the first with: boom": {[]turn{fail(errBoom), fail(errBusy)}, longest, 3},
		"choosing among 3 candidates: boom":             {[]turn{say("a")}, picks(0, errBoom), 3},
		"chose index 2 of 2 candidates":                 {[]turn{fail(errBoom), say("a")}, picks(2, nil), 3},
		"chose index -1":                                {[]turn{say("a")}, picks(-1, nil), 3},
		"the run is suspended":                          {[]turn{say("a"), fail(&run.SuspendedError{Err: errBoom})}, longest, 2},
	} {
		resp, err := must(middleware.Chat(scripted(c.turns...), middleware.BestOf(3, 1, c.choose))).Complete(t.Context(), hello)
		require.ErrorContains(t, err, want)
		require.Equal(t, model.Response{Usage: cents(c.calls)}, resp)
	}

	broken := model.ChatFunc(func(context.Context, model.Request) (model.Response, error) { panic("boom") })
	resp, err := must(middleware.Chat(broken, middleware.BestOf(3, 1, longest))).Complete(t.Context(), hello)
	require.ErrorAs(t, err, new(*run.PanicError))
	require.Equal(t, model.Usage{ModelCalls: 1, UnpricedCalls: 1}, resp.Usage)
}
