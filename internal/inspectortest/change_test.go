package inspectortest_test

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/serve"
)

func TestAClickDoesNotLandOnAPauseThatHasMovedUnderIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	clerk, g := s.clerk(), mesh.NewGraph[int]()
	for _, name := range []string{"a", "b"} {
		g.AddFunc(name, func(ctx context.Context, n int) (int, error) {
			_, err := clerk.Run(ctx, agent.Task{Description: "refund"})
			return n, err
		})
		g.AddEdge(name, mesh.End)
	}
	g.AddFork(mesh.Start, "a", "b")
	id := s.serve(serve.Pipeline(s.compile("both", g))).start(boss, "0")
	p := s.open(asBoss)
	p.status("paused")
	p.until(`document.querySelectorAll(".pause .primary:not(.unsteady)").length === 2`)
	aim := p.middle(".pause button", "Approve")

	// The page's clock stands still, however slow this machine is.
	p.eval[bool](`{
		window.wait = setTimeout;
		window.held = [];
		window.setTimeout = (wake, ms, ...rest) => (ms === 1000 ? held.push(wake) : wait(wake, ms, ...rest));
		true;
	}`)
	report, err := s.client(boss).Report(t.Context(), id)
	require.NoError(t, err)
	_, err = s.client(boss).Decide(t.Context(), report.Pauses[0].ID, serve.Decision{Approved: new(false)})
	require.NoError(t, err)
	p.until(`document.querySelectorAll(".pause").length === 1`)
	require.Equal(t, aim, p.middle(".pause button", "Approve"))
	p.do(chromedp.MouseClickXY(aim[0], aim[1]))
	p.frame()
	require.Empty(t, p.texts("[aria-busy=true]"))
	require.Empty(t, p.sent("/decision"))

	p.eval[bool](`window.setTimeout = wait, held.forEach((wake) => wake()), true`)
	p.click(".pause button", "Approve")
	p.status("completed")
	require.EqualValues(t, 1, s.refunds.Load())
}

func TestADoubleClickStartsOneRun(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	p := s.open(asBoss)
	p.click("button", "New run")
	p.fill("ask", "Hello")
	at := p.middle("dialog button", "Start")
	p.do(chromedp.MouseClickXY(at[0], at[1]), chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
	p.status("completed")
	require.Len(t, s.runs(), 1)
}

func TestThePageFollowsAServerThatRestartsAsAnother(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	s.start(boss, `{"ask": "Hello"}`)
	p := s.open(asBoss)
	p.tolerated = []string{"503"}
	p.node("answer", "done")

	s.notice = "The money is real."
	s.replace(serve.Pipeline(s.compile("desk", single(pass[booking]))))
	p.lookAgain()
	p.see(".notice", "The money is real.")
	p.see(".vertex", "work")
	p.see(".graph .notice", "The run had another, with a node “check”.")
	p.click("button", "New run")
	p.see("label", "seats")
}

func TestARunThatIsDeletedSaysSo(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	id := s.start(boss, `{"ask": "Hello"}`)
	p := s.open(asBoss)
	p.tolerated = []string{"404"}
	p.status("completed")
	// The stream has the report read a second time, which must not be what notices.
	p.until(script(`performance.getEntriesByName(%s).length >= 2`, s.url+"runs/"+id))
	require.NoError(t, s.store.Delete(t.Context(), id))
	p.lookAgain()
	p.see("[role=alert]", "there is no run")
}

func TestCallsThatTheTimelineLacksAreOwnedUpTo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	clerk := s.clerk()
	g := single(func(ctx context.Context, n int) (int, error) {
		_, err := clerk.Run(ctx, agent.Task{Description: "Hello"})
		return n, err
	})
	s.serve(serve.Pipeline(s.compile("desk", g)))
	_, err := s.compile("desk", g).Run(harness.WithIdentity(t.Context(), harness.Identity{Subject: boss}), 0) // which no server sees
	require.NoError(t, err)
	s.open(asBoss).see(".timeline .notice", "The bill has 1 model call more, for $0.0002.")
}

// The six connections of a browser are for all its windows, for which one page stands in here.
func TestWindowsWithoutTheFocusLeaveTheConnectionsFree(t *testing.T) {
	t.Parallel()
	s, open := newSite(t), make(chan struct{})
	s.serve(s.desk(waitFor(open)))
	var ids []string
	for i := range 8 {
		ask, _ := json.Marshal(ticket{Ask: strconv.Itoa(i)})
		ids = append(ids, s.start(boss, string(ask)))
	}
	p := s.open(asBoss)
	p.node("check", "running")
	p.eval[bool](script(`import("./inspector/watch.js").then(({ Watch }) => {
		document.hasFocus = () => false;
		window.watches = %s.map((id) => new Watch(id));
		return dispatchEvent(new Event("blur"));
	})`, ids))
	p.until(`watches.every((watch) => watch.trace.lastID === 2 && !watch.reconnecting)`)
	close(open)
	p.until(`watches.every((watch) => watch.trace.root.status === "completed" && watch.trace.root.usage.price === "$0.0002")`)
}
