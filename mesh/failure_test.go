package mesh_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

func TestStopCancelsSiblingsAndWaitsForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := logging("first", "never")
		g.AddFunc("bad", after(time.Second, fails))
		g.AddFunc("sibling", func(ctx context.Context, s state) (state, error) {
			<-ctx.Done()
			time.Sleep(time.Hour)
			spend(ctx, "1")
			return s, ctx.Err()
		}, mesh.OnError(mesh.Isolate))
		chain(g, mesh.Start, "first")
		fanOut(g, "first", "never", "sibling", "bad")
		g.AddEdge("never", mesh.End)
		res, err := fail(t, g)
		require.EqualError(t, err, `pipeline "p": node "bad": broken`)
		require.Equal(t, "1.01", res.Usage.Cost.String())
		require.Equal(t, []string{"first"}, res.State.Log)
		require.Equal(t, []string{"p/bad: broken"}, describe(res.Failures))
	})
}

func TestABranchWhoseGoroutineExitsFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := mesh.NewGraph[state]()
		g.AddFunc("a", waitsForCancellation)
		g.AddFunc("b", func(_ context.Context, s state) (state, error) { runtime.Goexit(); return s, nil })
		fanOut(g, mesh.Start, mesh.End, "a", "b")
		_, err := fail(t, g)
		require.ErrorContains(t, err, `node "b": its goroutine exited`)
	})
}

func TestErrorModes(t *testing.T) {
	for name, c := range map[string]struct {
		bad           mesh.NodeOption
		spare         []mesh.NodeOption // nil if the recovery node succeeds
		log, failures []string
	}{
		"isolate": {
			bad: mesh.OnError(mesh.Isolate), log: []string{"next", "other", "join"}, failures: []string{"p/bad: broken"},
		},
		"skip": {
			bad: mesh.OnError(mesh.SkipDependents), log: []string{"other"}, failures: []string{"p/bad: broken", "p/next skipped", "p/join skipped"},
		},
		"fallback": {
			bad: mesh.FallbackTo("spare"), log: []string{"spare", "next", "other", "join"}, failures: []string{"p/bad recovered by spare"},
		},
		"fallback, then isolate": {
			bad: mesh.FallbackTo("spare"), spare: []mesh.NodeOption{mesh.OnError(mesh.Isolate)},
			log: []string{"next", "other", "join"}, failures: []string{"p/bad: broken", "p/spare: broken"},
		},
		"fallback, then skip": {
			bad: mesh.FallbackTo("spare"), spare: []mesh.NodeOption{mesh.OnError(mesh.SkipDependents)},
			log: []string{"other"}, failures: []string{"p/bad: broken", "p/spare: broken", "p/next skipped", "p/join skipped"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := logging("next", "other", "join")
			g.AddFunc("bad", fails, c.bad)
			if c.spare != nil {
				g.AddRecovery("spare", mesh.NodeFunc[state](fails), c.spare...)
			} else if name == "fallback" {
				g.AddRecovery("spare", logs("spare"))
			}
			var seen []string
			g.AddFunc("collect", func(ctx context.Context, s state) (state, error) {
				seen = describe(mesh.Failures(ctx))
				return s, nil
			}, mesh.Collector())
			g.AddFork(mesh.Start, "bad", "other")
			chain(g, "bad", "next", "join", "collect", mesh.End)
			g.AddEdge("other", "join")

			res := succeed(t, g, state{})
			require.Equal(t, c.log, res.State.Log)
			require.Equal(t, c.failures, seen)
			require.ElementsMatch(t, c.failures, describe(res.Failures))
		})
	}
}

func TestARecoveryNodeHasItsOwnRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := single(fails, mesh.Retry(mesh.RetryConfig{MaxAttempts: 2}), mesh.FallbackTo("spare"))
		g.AddRecovery("spare", mesh.NodeFunc[state](fails), mesh.Retry(mesh.RetryConfig{MaxAttempts: 5}))
		res, err := fail(t, g)
		require.EqualError(t, err, `pipeline "p": node "spare": broken`)
		require.Equal(t, 7, res.Usage.ModelCalls)
		require.Empty(t, res.State.Log)
		require.Equal(t, []string{"p/n: broken", "p/spare: broken"}, describe(res.Failures))
	})
}

func TestANodeDoesNotSeeTheFailuresBesideIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := mesh.NewGraph[state]()
		g.AddFunc("bad", fails, mesh.OnError(mesh.Isolate))
		g.AddFunc("wait", after(time.Hour, logs("wait")))
		g.AddFunc("look", func(ctx context.Context, s state) (state, error) { s.Count = len(mesh.Failures(ctx)); return s, nil })
		g.AddFork(mesh.Start, "bad", "wait")
		g.AddEdge("bad", mesh.End)
		chain(g, "wait", "look", mesh.End)
		require.Zero(t, succeed(t, g, state{}).State.Count)
	})
}

func TestSkippingLeavesALoop(t *testing.T) {
	g := logging("check")
	g.AddFunc("work", fails, mesh.OnError(mesh.SkipDependents))
	chain(g, mesh.Start, "work", "check")
	g.AddConditionalEdge("check", func(state) string { return "work" }, "work", mesh.End)
	require.Equal(t, []string{"p/check skipped", "p/work: broken"}, describe(succeed(t, g, state{}).Failures))
}

func TestFaultyOptionsAndFallbacksAreRefused(t *testing.T) {
	g := logging("plain")
	g.AddFunc("a", fails, mesh.FallbackTo("plain"))
	g.AddFunc("b", fails, mesh.FallbackTo("circle"))
	g.AddFunc("c", fails, mesh.Timeout(-1))
	g.AddRecovery("circle", logs(""), mesh.FallbackTo("circle"))
	g.AddRecovery("unused", logs(""))
	chain(g, mesh.Start, "plain", "a", "b", "c", "circle")
	require.Equal(t, []string{
		`node "c" (@): a timeout, delay or number of attempts is negative`,
		`edge from "c" to the recovery node "circle" (@), which runs only by FallbackTo`,
		`node "a" falls back to "plain" (@), which must be declared with AddRecovery`,
		`recovery node "circle" falls back to itself in the end (@)`,
		`recovery node "unused" is unreachable (@); no node names it in FallbackTo`,
	}, faults(t, g))
}
