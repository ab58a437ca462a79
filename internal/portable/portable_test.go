package portable_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// carry takes err through two processes, as from a part to a run's caller.
func carry(t *testing.T, err error) error {
	for range 2 {
		text, failed := json.Marshal(portable.Of(err))
		require.NoError(t, failed)
		var arrived *portable.Error
		require.NoError(t, json.Unmarshal(text, &arrived))
		err = arrived.Err()
	}
	return err
}

func TestSentinelsStillMatch(t *testing.T) {
	own := errors.New("out of stock")
	sent := &mesh.Error{Pipeline: "p", Node: "n", Err: errors.Join(
		fmt.Errorf("item 1: %w", own), context.DeadlineExceeded, &model.Error{Kind: model.ErrRateLimited}, &run.SuspendedError{Err: run.ErrStopped},
	)}
	got := carry(t, sent)
	require.EqualError(t, got, sent.Error())
	for _, want := range []error{own, context.DeadlineExceeded, model.ErrRateLimited, run.ErrSuspended, run.ErrStopped} {
		require.ErrorIs(t, got, want)
	}
	for _, other := range []error{io.EOF, context.Canceled, model.ErrTimeout, run.ErrPaused} {
		require.NotErrorIs(t, got, other)
	}
	require.NoError(t, carry(t, nil))
}

func arrives[E error](t *testing.T, sent E) {
	got, ok := errors.AsType[E](carry(t, fmt.Errorf("wrapped: %w", sent)))
	require.True(t, ok)
	require.Equal(t, sent, got)
}

func TestOurTypesArriveWithTheirFields(t *testing.T) {
	half := model.MustUSD("0.5")
	arrives(t, &harness.BudgetError{Limit: harness.LimitCost, Reason: "spent", Held: half, Reserved: half, Usage: model.Usage{ModelCalls: 2, Cost: half}})
	arrives(t, &harness.DeniedError{Tool: "pay", Reason: "no"})
	arrives(t, &model.Error{Kind: model.ErrUnavailable, Retryable: true, RetryAfter: 5})
	arrives(t, &run.PausedError{ID: "1", What: "an answer"})
	arrives(t, &run.IncompatibleError{Changes: []string{"a"}})
	arrives(t, &mesh.TimeoutError{Limit: 5})
	arrives(t, &mesh.ConflictError{Field: "A", Nodes: [2]string{"a", "b"}})
	arrives(t, &agent.TurnLimitError{Turns: 3, Messages: []model.Message{model.User("Go.")}})
	arrives(t, &guardrail.ViolationError{Guardrail: "short", Attempts: 2})
}

func TestWhatIsTransientStaysSo(t *testing.T) {
	require.True(t, mesh.IsTransient(carry(t, mesh.Transient(io.EOF))))
	require.True(t, mesh.IsTransient(carry(t, fmt.Errorf("read: %w", os.ErrDeadlineExceeded))))
	require.False(t, mesh.IsTransient(carry(t, io.EOF)))
}
