package inspectortest_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

const mini = "openai/gpt-5-mini"

func (p *page) node(name, status string) {
	p.t.Helper()
	p.see(`.vertex[aria-label="`+name+": "+status+`"]`, "")
}

func TestARefundIsStartedWatchedReloadedApprovedAndCosted(t *testing.T) {
	t.Parallel()
	s, open := newSite(t), make(chan struct{})
	p := s.serve(s.desk(waitFor(open))).open(asBoss)
	p.see(".notice", "The models are stand-ins.")
	require.Equal(t, s.url, p.eval[string]("location.href"), "the token has left the address")

	p.click("button", "New run")
	p.fill("ask", "Please refund order 1042.")
	p.fill("Max cost", "0.10")
	p.click("dialog button", "Start")
	p.node("check", "running")
	p.node("answer", "idle")
	watched := s.runs()[0].ID

	s.start(boss, `{"ask": "a later run, which is first in the list"}`)
	p.do(chromedp.Reload())
	p.see(".title code", watched)
	p.node("check", "running")

	close(open)
	p.node("check", "done")
	p.node("answer", "waiting")
	p.see(".pause", `"order": "1042"`)
	p.outline("check", "answer: waiting", "  Clerk: waiting", "    "+mini, "    refund: waiting")
	require.Zero(t, s.refunds.Load())

	p.click(".pause button", "Approve")
	p.status("completed")
	require.EqualValues(t, 1, s.refunds.Load())
	p.outline("check", "answer", "  Clerk", "    "+mini, "    refund", "    "+mini)
	require.Equal(t, []string{"$0.0003 of $0.10"}, p.texts(".total-cost dd"))
	require.Equal(t, []string{"", "$0.0003", "$0.0003", "$0.0001", "", "$0.0002"}, p.texts(".row .cost"))
	require.Equal(t, []string{mini, "$0.0003", "Clerk", "$0.0003"}, p.texts(".costs tbody :is(th, .price)"))
	require.Empty(t, p.texts(".pause"))

	p.click(".row.kind-model", "All done.")
	p.see(".message", "All done.")
	require.Equal(t, []string{"system", "user", "assistant", "tool", "assistant"}, p.texts(".message h4"))
	require.Equal(t, []string{"Be fair.", "Please refund order 1042.", "paid", "All done."}, p.texts(".message .prose"))
}

func TestAForkTakesTheStateAsItWasEdited(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	const beyondFloats = "9007199254740993"
	first := s.start(boss, `{"ask": "Hello", "serial": `+beyondFloats+`}`)
	p := s.open(asBoss)
	p.status("completed")
	p.click("[role=tab]", "State")
	p.see(".step h2", "After answer")
	require.Equal(t, []string{"All done."}, p.texts(".changed dd"))

	p.node("check", "done")
	p.click(".vertex", "check")
	p.see(".step h2", "After check")
	p.click("button", "Fork from here")
	p.click("dialog button", "as JSON")
	require.JSONEq(t, `{"ask": "Hello", "serial": `+beyondFloats+`}`, p.eval[string](`document.querySelector("dialog textarea").value`))
	require.Contains(t, p.eval[string](`document.querySelector("dialog textarea").value`), beyondFloats)
	p.fill("State", `{"ask": `)
	p.click("dialog button", "Fork")
	p.see("dialog [role=alert]", "State is not JSON")
	p.fill("State", `{"ask": "Goodbye", "serial": `+beyondFloats+`}`)
	p.click("dialog button", "Fork")

	p.outline("check: taken over", "answer", "  Clerk", "    "+mini)
	p.see(".members", beyondFloats)
	require.NotContains(t, p.eval[string]("location.hash"), first)
	require.Equal(t, "Goodbye", s.models.Requests()[1].LastUserText())
}

// tabTo presses Tab until the focus is on a match of the selector that has this text.
func (p *page) tabTo(selector, text string) {
	p.t.Helper()
	p.see(selector, text)
	for range 40 {
		if p.eval[bool]("document.activeElement === " + element(selector, text)) {
			return
		}
		p.press(kb.Tab)
	}
	require.Fail(p.t, "Tab does not lead to "+selector)
}

func TestTheKeyboardIsEnough(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	p := s.open(asBoss)
	p.tabTo("button", "New run")
	p.press(kb.Enter)
	p.press(kb.Escape)
	p.until(`!document.querySelector("dialog") && document.activeElement.textContent === "New run"`)
	p.press(kb.Enter)
	p.press("A refund")
	p.tabTo("dialog button", "Start")
	p.press(kb.Enter)

	p.tabTo(".pause [name=reason]", "")
	p.press("Too late." + kb.Enter) // which decides nothing
	p.tabTo(".pause button", "Deny")
	p.press(" ")
	p.status("completed")
	require.Zero(t, s.refunds.Load())
	require.Contains(t, s.models.Requests()[1].ToolResults()[0].Text, "Too late.")

	p.tabTo(".vertex", "answer")
	p.press(kb.Enter)
	p.see(".details h2", "answer")
	p.tabTo("[role=tree]", "")
	p.press(kb.ArrowLeft)
	p.outline("check", "answer")
	p.press(kb.ArrowRight)
	p.outline("check", "answer", "  Clerk", "    "+mini, "    refund: denied", "    "+mini)
	p.press(kb.End)
	p.see(".message", "All done.")

	p.tabTo("[role=tab]", "Details")
	p.press(kb.ArrowRight)
	p.tabTo("input[type=range]", "")
	p.press(kb.Home)
	p.see(".step h2", "At the start")
	p.tabTo("button", "Fork from here")
	p.press(kb.Enter)
	p.tabTo("dialog .primary", "Fork")
	p.press(kb.Enter)
	p.status("paused")

	p.until(`document.querySelectorAll(".runs a").length === 2`)
	p.tabTo(".runs a[aria-current=true]", "")
	p.press(kb.ArrowDown + kb.Enter)
	p.status("completed")
}

func TestARunIsResumedAndCancelled(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var mended atomic.Bool
	s.serve(s.desk(func(_ context.Context, t ticket) (ticket, error) {
		if !mended.Load() {
			return t, errors.New("the ledger is down")
		}
		return t, nil
	})).start(boss, `{"ask": "refund"}`)
	p := s.open(asBoss)
	p.node("check", "failed")
	p.see(".tab .error", "the ledger is down")

	mended.Store(true)
	p.click("button", "Resume")
	p.see(".pause", "refund")
	p.outline("check: failed", "check", "answer: waiting", "  Clerk: waiting", "    "+mini, "    refund: waiting")
	p.click("button", "Errors")
	p.outline("check: failed")

	p.click(".heading button", "Cancel run")
	p.click("dialog button", "Cancel run")
	p.status("cancelled")
	require.Empty(t, p.texts(".pause, .heading button"))
	require.Zero(t, s.refunds.Load())
}

func TestAWriteThatWasCutOffIsSettled(t *testing.T) {
	t.Parallel()
	s, begun := newSite(t), make(chan struct{})
	s.pay = func(ctx context.Context) error { close(begun); <-ctx.Done(); return ctx.Err() }
	s.serve(s.desk(pass)).start(boss, `{"ask": "refund"}`)
	first := s.open(asBoss)
	first.tolerated = []string{"503"}
	first.click(".pause button", "Approve")
	<-begun
	require.NoError(t, s.server.Close())

	p := s.restarted().open(asBoss)
	p.see(".pause", "Outcome unknown")
	p.fill("Its result", "The bank has it.")
	p.click(".pause button", "It took effect")
	p.status("completed")
	require.Equal(t, "The bank has it.", s.models.Requests()[1].ToolResults()[0].Text)
	p.outline("check", "answer", "  Clerk", "    "+mini, "    refund", "    "+mini)
}

func TestABrokenStreamGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	s, open := newSite(t), make(chan struct{})
	s.serve(s.desk(waitFor(open))).start(boss, `{"ask": "Hello"}`)
	p := s.open(asBoss)
	p.tolerated = []string{"net::ERR_"}
	p.node("check", "running")

	s.front.CloseClientConnections()
	close(open)
	p.status("completed")
	p.outline("check", "answer", "  Clerk", "    "+mini)
	streams := p.sent("/events")
	require.Greater(t, len(streams), 1)
	require.Contains(t, streams[1].Headers, "Last-Event-ID")
	require.Equal(t, "2", streams[1].Headers["Last-Event-ID"])
}

func TestAHiddenTabLetsGoOfItsStream(t *testing.T) {
	t.Parallel()
	s, open := newSite(t), make(chan struct{})
	s.serve(s.desk(waitFor(open))).start(boss, `{"ask": "Hello"}`)
	p := s.open(asBoss)
	p.node("check", "running")
	hide := func(hidden bool) {
		p.eval[bool](script(`Object.defineProperty(document, "hidden", { value: %s, configurable: true });
			document.dispatchEvent(new Event("visibilitychange"))`, hidden))
	}

	hide(true)
	<-s.streamEnded
	close(open)
	hide(false)
	p.outline("check", "answer", "  Clerk", "    "+mini)
}

func TestACostThatIsNotKnownIsNotShownAsZero(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	unpriced := openroutertest.Call("refund", `{"order":"1042"}`)
	unpriced.NoCost = true
	s.models.Script(unpriced)
	s.start(boss, `{"ask": "refund"}`)
	p := s.open(asBoss)
	p.status("paused")
	require.Equal(t, []string{"unknown"}, p.texts(".total-cost dd"))

	p.click(".pause button", "Approve")
	p.status("completed")
	p.see(".row", "All done.")
	require.Equal(t, []string{"≥ $0.0002"}, p.texts(".total-cost dd"))
	require.Equal(t, []string{"unknown", "$0.0002"}, p.texts(".kind-model .cost"))
	p.see(".caveat", "1 call of unknown cost")
}
