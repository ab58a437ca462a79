package inspectortest_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

func TestThePageAsksForAToken(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	id := s.start(boss, `{"ask": "Hello"}`)
	p := s.open("#run=" + id)
	p.tolerated = []string{"401"}
	p.fill("Token", "wrong"+kb.Enter)
	p.see("[role=alert]", "refused the last token")
	p.fill("Token", boss+kb.Enter)
	p.see(".title code", id)
}

func TestThePageOffersOnlyWhatTheCallerMayDo(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	s.start(boss, `{"ask": "Hello"}`)
	s.start("guest", `{"ask": "refund"}`)
	p := s.open("login") // by cookie
	p.see(".pause", "It waits for somebody who may decide it.")
	require.Len(t, p.texts(".runs a"), 1)
	require.Empty(t, p.texts(".pause button"))
	require.Equal(t, []string{"Summary", "Details"}, p.texts("[role=tab]"))
	require.Equal(t, []string{"Cancel run"}, p.texts(".heading button"))

	p.click(".row.kind-model", "")
	p.see(".details", "$0.0001")
	require.Empty(t, p.sent("/messages"))
}

func TestAForkNeedsNoSightOfTheState(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	s.start("quinn", `{"ask": "Hello"}`)
	p := s.open("#token=quinn")
	p.status("completed")
	p.click(".heading button", "Fork")
	p.fill("Step", "1"+kb.Enter)
	p.outline("check: taken over", "answer", "  Clerk", "    "+mini)
}

func TestARunThatIsNotThereSaysSo(t *testing.T) {
	t.Parallel()
	p := newDesk(t).open(asBoss + "&run=shop%2FT-1")
	p.tolerated = []string{"404"}
	p.see("[role=alert]", `there is no run "shop/T-1"`)
}

func TestTheChoiceOfLightOrDarkIsKept(t *testing.T) {
	t.Parallel()
	p := newDesk(t).open(asBoss)
	const background = "getComputedStyle(document.body).backgroundColor"
	p.see(".runs footer", boss)
	before := p.eval[string](background)
	p.click(".runs footer button", "")
	after := p.eval[string](background)
	require.ElementsMatch(t, []string{"rgb(255, 255, 255)", "rgb(21, 23, 28)"}, []string{before, after})
	p.do(chromedp.Reload())
	require.Equal(t, after, p.eval[string](background))
}
