package clustertest_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
)

func TestOnlyIDsEnterTheHistory(t *testing.T) {
	t.Parallel()
	server := testenv.StartTemporal(t)
	w := onTemporal(t, server)
	p := w.deploy(chain(spread(2, func(ctx context.Context, n string) (string, error) {
		said, _ := w.say(ctx, "secret "+n)
		return said, fmt.Errorf("%s: %w", said, errBoom)
	}, mesh.OnError(mesh.Isolate)), func(_ context.Context, s state) (state, error) { return s, fmt.Errorf("secret: %w", errBoom) }))
	// The state is larger than a payload may be.
	large := state{[]string{strings.Repeat("secret ", 400_000)}}
	_, err := p.Run(harness.WithIdentity(w.ctx, harness.Identity{Subject: "secret"}), large, mesh.WithRunID("order-1042"))
	w.ErrorIs(err, errBoom)

	c, err := client.DialContext(w.ctx, client.Options{HostPort: server.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	defer c.Close()
	var closed *workflowservice.ListWorkflowExecutionsResponse
	w.until(func() bool {
		closed, err = c.ListWorkflow(w.ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Completed'"})
		return err == nil && len(closed.Executions) >= 3 // the run's, and one for each item
	})
	for _, e := range closed.Executions {
		var history string
		for events := c.GetWorkflowHistory(w.ctx, e.Execution.WorkflowId, e.Execution.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			w.NoError(err)
			history += event.String()
		}
		w.Contains(history, "order-1042")
		w.NotContains(history, "secret")
	}
}
