package mesh_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

type resourceKey struct{}

func tracing(log *[]string, name string) mesh.NodeOption {
	return mesh.AroundAttempt(func(ctx context.Context, a mesh.Attempt) (context.Context, func(error) error, error) {
		*log = append(*log, fmt.Sprint("+", name, " ", a.Path, "#", a.Number))
		return context.WithValue(ctx, resourceKey{}, name), func(outcome error) error {
			*log = append(*log, fmt.Sprint("-", name, " ", outcome))
			return nil
		}, nil
	})
}

func releasing(err error) mesh.NodeOption {
	return mesh.AroundAttempt(func(ctx context.Context, _ mesh.Attempt) (context.Context, func(error) error, error) {
		return ctx, func(error) error { return err }, nil
	})
}

func TestHooksReleaseOnEveryExit(t *testing.T) {
	var cancel context.CancelFunc
	for outcome, node := range map[string]mesh.NodeFunc[state]{
		"<nil>":                logs("n"),
		"broken":               fails,
		"panic: oops":          func(context.Context, state) (state, error) { panic("oops") },
		"its goroutine exited": func(_ context.Context, s state) (state, error) { runtime.Goexit(); return s, nil },
		"timed out after 1s":   waitsForCancellation,
		"context canceled":     func(ctx context.Context, s state) (state, error) { cancel(); return s, ctx.Err() },
	} {
		synctest.Test(t, func(t *testing.T) {
			var log []string
			var ctx context.Context
			ctx, cancel = context.WithCancel(t.Context())
			defer cancel()
			p := compile(t, single(node, mesh.Timeout(time.Second), tracing(&log, "a"), tracing(&log, "b")))
			var running sync.WaitGroup
			running.Go(func() { _, _ = p.Run(ctx, state{}) })
			running.Wait()
			require.Regexp(t, `^\+a p/n#1;\+b p/n#1;-b `+outcome+`[^;]*;-a `+outcome+`[^;]*$`, strings.Join(log, ";"))
		})
	}
}

func TestEachAttemptGetsItsOwnResource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log []string
		_, err := fail(t, single(func(ctx context.Context, s state) (state, error) {
			return s, fmt.Errorf("had %v", ctx.Value(resourceKey{}))
		}, tracing(&log, "db"), mesh.Retry(mesh.RetryConfig{MaxAttempts: 2})))
		require.ErrorContains(t, err, "had db")
		require.Equal(t, []string{"+db p/n#1", "-db had db", "+db p/n#2", "-db had db"}, log)
	})
}

func TestAHookThatGoesWrongFailsTheAttempt(t *testing.T) {
	for want, hook := range map[string]mesh.NodeOption{
		`releasing the attempt hook of "p/n" failed: broken`: releasing(errBroken),
		"attempt hook: broken": mesh.AroundAttempt(func(context.Context, mesh.Attempt) (context.Context, func(error) error, error) {
			return nil, nil, errBroken
		}),
		"must derive from the one that it was given": mesh.AroundAttempt(func(context.Context, mesh.Attempt) (context.Context, func(error) error, error) {
			return context.Background(), nil, nil
		}),
	} {
		var log []string
		res, err := fail(t, single(logs("n"), tracing(&log, "outer"), hook))
		require.ErrorContains(t, err, want)
		require.Contains(t, log[1], want)
		require.Empty(t, res.State.Log)
	}
}

func TestACancelledBranchStillReportsAFailedRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := mesh.NewGraph[state]()
		g.AddFunc("holds", waitsForCancellation, releasing(io.ErrClosedPipe))
		g.AddFunc("fails", after(time.Second, fails))
		fanOut(g, mesh.Start, mesh.End, "holds", "fails")
		_, err := fail(t, g)
		require.ErrorIs(t, err, errBroken)
		require.ErrorIs(t, err, io.ErrClosedPipe)
		require.NotErrorIs(t, err, context.Canceled, "nobody cancelled the run")
	})
}
