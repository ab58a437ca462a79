package inspectortest_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/serve"
)

// each is a node that does work for n items.
func each(n int, work func(context.Context, int) (int, error)) mesh.Node[int] {
	return node.Map(node.Mapping[int, int, int]{
		Items: func(int) []int { return make([]int, n) }, Each: work, MaxConcurrency: 1,
		Collect: func(state int, _ []mesh.Item[int]) int { return state },
	})
}

func TestLoopsMapsRetriesAndInnerPipelinesHaveOneRowEachAcrossResumes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	clerk := s.clerk()
	inner, err := single(pass[int]).Compile("inner")
	require.NoError(t, err)
	var tried atomic.Bool
	g := mesh.NewGraph[int]()
	g.AddNode("map", each(2, node.Call(inner)))
	g.AddFunc("pay", func(ctx context.Context, n int) (int, error) {
		if !tried.Swap(true) {
			return n, errors.New("busy")
		}
		_, err := clerk.Run(ctx, agent.Task{Description: "refund " + strconv.Itoa(n)})
		return n + 1, err
	}, mesh.Retry(mesh.RetryConfig{InitialDelay: time.Nanosecond}))
	g.AddEdge(mesh.Start, "map")
	g.AddEdge("map", "pay")
	g.AddConditionalEdge("pay", func(n int) string { return [...]string{1: "pay", 2: mesh.End}[n] }, "pay", mesh.End)
	s.serve(serve.Pipeline(s.compile("loop", g))).start(boss, "0")

	p := s.open(asBoss)
	p.click(".pause button", "Approve")
	p.see(".row.waiting", "visit 2")
	p.see(".total-cost", "$0.0004")
	p.status("paused")
	p.click(".pause button", "Approve")
	p.status("completed")
	for range 2 { // as it was watched, and from the store
		p.outline(
			"map", "  item 1 of 2", "    inner", "      work", "  item 2 of 2", "    inner", "      work",
			"pay", "  attempt 1: failed", "  Clerk", "    "+mini, "    refund", "    "+mini,
			"pay", "  Clerk", "    "+mini, "    refund", "    "+mini)
		p.see(".vertex", "2×$0.0006")
		p.until(`document.querySelectorAll(".edge.taken").length === 4`)
		p.do(chromedp.Reload())
	}
}

// After a crash the server shows all that is replayed, since it cannot know which events were lost.
func TestAReplayAfterACrashAddsOnlyWhatWasLost(t *testing.T) {
	t.Parallel()
	p := newDesk(t).open(asBoss)
	require.Equal(t, []string{"a done", "a done", "b done", "Clerk done", "look done", "model done", "c done", "2 $0.0003"}, p.eval[[]string](`(async () => {
		const { Trace } = await import("./inspector/trace.js");
		const trace = new Trace();
		const add = (kind, path, more) => trace.add({ id: trace.lastID + 1, at: "2030-01-01T00:00:00Z", kind, path, name: path?.split("/").at(-1), ...more });
		const both = (kind, path, more) => (add(kind + "_started", path, { call: more?.call }), add(kind + "_finished", path, more));
		const replayed = true, call = { id: "1", arguments: "{}" };

		add("run_started");
		both("node", "p/a");
		add("node_started", "p/a"); // its end is lost
		add("run_resumed");
		both("node", "p/a", { replayed });
		both("node", "p/a", { replayed });
		add("node_started", "p/b");
		add("agent_started", "p/b/Clerk");
		both("tool", "p/b/Clerk/look", { call });
		add("model_called", "p/b/Clerk", { name: "model", usage: { model_calls: 2, cost: "0.0003" } });
		add("agent_finished", "p/b/Clerk");
		add("run_resumed");
		both("node", "p/a", { replayed });
		both("node", "p/a", { replayed });
		add("node_started", "p/b");
		add("agent_started", "p/b/Clerk");
		both("tool", "p/b/Clerk/look", { call, replayed });
		add("agent_finished", "p/b/Clerk");
		add("node_finished", "p/b");
		both("node", "p/c", { replayed }); // all of it is lost

		const rows = (span) => span.children.flatMap((child) => [child.name + " " + child.status, ...rows(child)]);
		return [...rows(trace.root), trace.root.usage.calls + " " + trace.root.usage.price];
	})()`))
}

const manyItems = 5000 // of two events each

func bigRun(t testing.TB) *site {
	s := newSite(t)
	g := mesh.NewGraph[int]()
	// A value of any type cannot be stored, which spares a commit for each item.
	g.AddFunc("map", func(ctx context.Context, n int) (int, error) {
		_, err := mesh.Map(ctx, make([]any, manyItems), 1, pass[any])
		return n, err
	})
	g.AddEdge(mesh.Start, "map")
	g.AddEdge("map", mesh.End)
	id := s.serve(serve.Pipeline(s.compile("big", g))).start(boss, "0")
	_, err := s.client(boss).Wait(t.Context(), id)
	require.NoError(t, err)
	return s
}

func (p *page) seeAllEvents() {
	p.see(".events", "10,003 events")
	p.status("completed")
}

func TestTenThousandEventsTakeFewElements(t *testing.T) {
	t.Parallel()
	p := bigRun(t).open(asBoss)
	few := func() { require.Less(t, p.eval[int](`document.querySelectorAll("*").length`), 1000) }
	p.seeAllEvents()
	few()

	p.click(".vertex", "map")
	p.tabTo("[role=tree]", "")
	p.press(kb.End)
	p.see(".row[aria-selected=true]", fmt.Sprintf("item %d of", manyItems))
	few()

	p.click("input[type=search]", "")
	p.press("item 4321 ")
	p.outline("map", "  item 4321 of 5000")
}

// BenchmarkTenThousandEvents reports the time from a reload until all is drawn, and that of drawing
// the page again after a jump to another part of the timeline.
func BenchmarkTenThousandEvents(b *testing.B) {
	p := bigRun(b).open(asBoss)
	p.seeAllEvents()
	for b.Loop() {
		p.do(chromedp.Reload())
		p.seeAllEvents()
	}
	b.ReportMetric(p.eval[float64](`(async () => {
		const list = document.querySelector("[role=tree]"), jumps = 100, began = performance.now();
		for (let i = 1; i <= jumps; i++) {
			list.scrollTop = i * 1000;
			list.dispatchEvent(new Event("scroll"));
			await scheduler.yield();
			list.lastElementChild.getBoundingClientRect();
		}
		return (performance.now() - began) / jumps;
	})()`), "ms/jump")
}
