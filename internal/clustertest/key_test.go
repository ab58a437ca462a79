package clustertest_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/tool"
)

// In one process, items that share a business key wait for its call however long that takes.
func TestSlowKeyedCallIsAwaitedAcrossWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, Assertions: require.New(t), ctx: t.Context(), store: openStore(t, filepath.Join(t.TempDir(), "runs.db")), cluster: newMemory(t.Context())}
		together := meetingOf(allSlots)
		p := w.deploy(chain(spread(allSlots, func(ctx context.Context, _ string) (string, error) {
			together.join()
			return harness.Once(ctx, "pay", "order", func(_ context.Context, order string) (string, error) {
				w.log.add(order)
				time.Sleep(time.Minute)
				return "paid", nil
			}, tool.Keyed(func(order string) string { return order }))
		})))
		w.Equal(slices.Repeat([]string{"paid"}, allSlots), w.start(w.ctx, p, nil).State.Log)
		w.Equal([]string{"order"}, w.log.all())
	})
}
