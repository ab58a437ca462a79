package inspectortest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/workflow"
)

// workflow serves a file, and returns the page of a run that has completed.
func (s *site) workflow(file string) *page {
	w, err := workflow.Load([]byte(file), workflow.Host{})
	require.NoError(s.t, err)
	pipeline, err := w.Compile(mesh.WithStore(s.store))
	require.NoError(s.t, err)
	s.serve(serve.Pipeline(pipeline)).start(boss, `{"input": "Hello"}`)
	p := s.open(asBoss)
	p.status("completed")
	return p
}

func TestTheOutputsOfAWorkflowReadAsTexts(t *testing.T) {
	t.Parallel()
	p := newSite(t).workflow(`
name: Всё/全部
agents:
  письмо: {text: "Dear \"Ada\",\nhello."}
  verdict: {dependsOn: письмо, text: '{"approve":true}'}`)
	p.click("[role=tab]", "State")
	p.see(".step h2", "After verdict")
	require.Equal(t, []string{"Hello", "Dear \"Ada\",\nhello."}, p.texts(".step .prose"))
	require.Equal(t, []string{"{\n  \"approve\": true\n}"}, p.texts(".changed dd"))
}

func TestRecoveryNodesAndConditionsShowInTheGraph(t *testing.T) {
	t.Parallel()
	p := newSite(t).workflow(`
name: recover
agents:
  primary: {text: "{{ int(input) }}", fallback: backup}
  backup: {recoveryOnly: true, text: "0"}
  never: {dependsOn: primary, when: "false", text: x}`)
	p.node("primary", "failed")
	p.node("backup", "done")
	p.node("never", "skipped")
	p.see(".edge-fallback.taken", "")
	p.see(".section h3", "1 failure")
	require.Equal(t, 4, p.eval[int](`document.querySelectorAll(".edge.taken").length`), "all its edges")
}

func TestAForkEditsTextsAsTextsAndLeavesTheOthersAsTheyWere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.workflow(`
name: letter
agents:
  head: {text: "Dear\r\nAda"}
  body: {dependsOn: head, text: hello}`)
	p.click("[role=tab]", "State")
	p.click("button", "Fork from here")
	p.fill("outputs › body", `say "no"`)
	p.click("dialog .primary", "Fork")
	p.outline("head: taken over", "body: taken over")
	p.status("completed")
	require.JSONEq(t, `{"input": "Hello", "outputs": {"head": "Dear\r\nAda", "body": "say \"no\""}}`, s.output(s.runs()[0].ID))
}

func TestAStateThatIsLargerThanARequestIsForked(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.maxBody = 1000
	p := s.workflow("name: long\nagents: {long: {text: " + strings.Repeat("x", 2000) + "}}")
	p.click("[role=tab]", "State")
	p.click("button", "Fork from here")
	p.click("dialog .primary", "Fork")
	p.outline("long: taken over")
}

func TestALargeGraphKeepsTheFilesOrderAndShowsWhatIsSelected(t *testing.T) {
	t.Parallel()
	var file strings.Builder
	file.WriteString("name: wide\nagents:\n")
	for i := range 60 {
		fmt.Fprintf(&file, "  n%02d: {text: x}\n", i)
	}
	p := newSite(t).workflow(file.String())
	box := func(selector, text string) string { return element(selector, text) + ".getBoundingClientRect()" }
	inView := func(selector, text string) {
		p.until(box(selector, text) + ".top >= " + box(".graph", "") + ".top && " + box(selector, text) + ".bottom <= " + box(".graph", "") + ".bottom")
	}
	p.see(".events", "122 events")
	require.Less(t, p.eval[float64](box(".vertex", "n00")+".y"), p.eval[float64](box(".vertex", "n59")+".y"))

	p.click("input[type=search]", "")
	p.press("n59" + kb.Tab + kb.Tab + kb.Home)
	p.see(".details h2", "n59")
	inView(".vertex", "n59")
	p.click(".graph > button", "")
	inView(".vertex", "n00")
	inView(".vertex", "n59")

	p.click("[role=tab]", "Summary")
	p.click(".tab button", "10 more")
	p.see(".tab dt", "n59")
}

func TestAGraphThatWouldHoldUpThePageIsNotLaidOut(t *testing.T) {
	t.Parallel()
	require.Equal(t, []bool{true, false, false}, newDesk(t).open(asBoss).eval[[]bool](`import("./inspector/layout.js").then(({ pictureOf, START, END }) => {
		const chain = (length) => Array.from({ length }, (_, i) => ({ from: i ? "n" + i : START, to: "n" + (i + 1) }));
		const withExits = (edges) => [...edges, ...edges.map(({ to }) => ({ from: to, to: END }))];
		return [withExits(chain(20)), withExits(chain(300)), chain(10000)].map((edges) => !!pictureOf(edges));
	})`))
}
