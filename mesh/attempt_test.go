package mesh_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// retries runs a node that always fails with err, and returns its Retrying events.
func retries(t *testing.T, policy mesh.RetryConfig, err error) (events []run.Event) {
	synctest.Test(t, func(t *testing.T) {
		g := single(func(_ context.Context, s state) (state, error) { return s, err }, mesh.Retry(policy))
		for e, failure := range compile(t, g).Stream(t.Context(), state{}) {
			if e.Kind == run.Retrying {
				events = append(events, e)
			} else if _, last := mesh.ResultOf[state](e); last {
				require.ErrorIs(t, failure, err)
			}
		}
	})
	return events
}

func TestAFailedAttemptLosesItsWritesAndKeepsItsCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		res := succeed(t, single(func(ctx context.Context, s state) (state, error) {
			s.Log[0] += "!"
			if attempts++; attempts < 3 {
				return fails(ctx, s)
			}
			return s, nil
		}, mesh.Retry(mesh.RetryConfig{})), state{Log: []string{"x"}})
		require.Equal(t, []string{"x!"}, res.State.Log)
		require.Equal(t, "0.02", res.Usage.Cost.String())
		require.Empty(t, res.Failures)
	})
}

func TestRetryFiltersAreIndependent(t *testing.T) {
	transient, chosen := mesh.RetryConfig{OnlyTransient: true}, mesh.RetryConfig{Errors: []error{errBroken}}
	both := mesh.RetryConfig{OnlyTransient: true, Errors: []error{errBroken}}
	isEOF := mesh.RetryConfig{When: func(err error) bool { return errors.Is(err, io.EOF) }}
	for i, c := range []struct {
		policy mesh.RetryConfig
		err    error
		want   int
	}{
		{mesh.RetryConfig{}, errBroken, 2},
		{mesh.RetryConfig{MaxAttempts: 1}, errBroken, 0},
		{mesh.RetryConfig{}, mesh.Transient(context.Canceled), 0},
		{transient, errBroken, 0},
		{transient, context.DeadlineExceeded, 2},
		{transient, &model.Error{Retryable: true}, 2},
		{transient, &model.Error{}, 0},
		{transient, &model.Error{Retryable: true, RetryAfter: time.Hour}, 0},
		{chosen, fmt.Errorf("wrapped: %w", errBroken), 2},
		{chosen, mesh.Transient(io.EOF), 0},
		{both, errBroken, 0},
		{both, mesh.Transient(io.EOF), 0},
		{both, mesh.Transient(errBroken), 2},
		{isEOF, io.EOF, 2},
		{isEOF, errBroken, 0},
	} {
		require.Len(t, retries(t, c.policy, c.err), c.want, "case %d", i)
	}
}

func TestBackoffDoublesUpToItsBound(t *testing.T) {
	events := retries(t, mesh.RetryConfig{MaxAttempts: 6, MaxDelay: 6 * time.Second}, errBroken)
	require.Len(t, events, 5)
	for i, seconds := range []float64{1, 2, 4, 6, 6} {
		require.Equal(t, i+1, events[i].Attempt)
		require.InEpsilon(t, seconds, events[i].Delay.Seconds(), 0.251)
		require.LessOrEqual(t, events[i].Delay, 6*time.Second)
	}
	require.Equal(t, 30*time.Second, retries(t, mesh.RetryConfig{}, &model.Error{RetryAfter: 30 * time.Second})[0].Delay)
}

func TestCancellationEndsTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		res, err := compile(t, single(fails, mesh.Retry(mesh.RetryConfig{}), mesh.OnError(mesh.Isolate))).Run(ctx, state{})
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, errBroken)
		require.Equal(t, 1, res.Usage.ModelCalls)
	})
}

func TestATimeoutAppliesToEachAttempt(t *testing.T) {
	for _, node := range []mesh.NodeFunc[state]{waitsForCancellation, after(time.Hour, logs("too late"))} {
		synctest.Test(t, func(t *testing.T) {
			res, err := fail(t, single(func(ctx context.Context, s state) (state, error) {
				spend(ctx, "1")
				return node(ctx, s)
			}, mesh.Timeout(time.Minute), mesh.Retry(mesh.RetryConfig{OnlyTransient: true})))
			require.ErrorAs(t, err, new(*mesh.TimeoutError))
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.ErrorContains(t, err, `node "n": timed out after 1m0s`)
			require.Equal(t, 3, res.Usage.ModelCalls)
			require.Empty(t, res.State.Log)
		})
	}
}

func TestANodesOwnOptionsOverrideTheDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defaults := mesh.WithNodeDefaults(mesh.Retry(mesh.RetryConfig{MaxAttempts: 5}), mesh.OnError(mesh.Isolate))
		require.Equal(t, 5, succeed(t, single(fails), state{}, defaults).Usage.ModelCalls)
		require.Equal(t, 2, succeed(t, single(fails, mesh.Retry(mesh.RetryConfig{MaxAttempts: 2})), state{}, defaults).Usage.ModelCalls)
	})
}
