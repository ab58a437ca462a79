// Package inspectortest_test uses the inspector in Chromium, as a person would. It is apart from
// package serve so that the tests of that need no browser.
package inspectortest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/testenv"
)

// patience only ends a test that has failed.
const patience = 3 * time.Minute

var closeBrowser = func() {}

func TestMain(m *testing.M) {
	code := m.Run()
	closeBrowser()
	os.Exit(code)
}

// browser is shared, and each test has a profile of its own in it.
var browser = sync.OnceValues(func() (context.Context, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		// Each window would start processes for its own toolbar, and draw every frame of a spinner without a GPU.
		chromedp.Flag("disable-features", "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,Translate"),
		chromedp.Flag("force-prefers-reduced-motion", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, cancel := chromedp.NewContext(allocator)
	closeBrowser = func() { cancel(); release() }
	return ctx, chromedp.Do(ctx)
})

// page is a tab. Its test fails if it asks for anything outside its site, or writes to the console.
type page struct {
	t   testing.TB
	ctx context.Context
	// tolerated are parts of the console's messages that the test provokes.
	tolerated []string

	mu       sync.Mutex
	requests []*network.Request
}

func (s *site) open(fragment string) *page {
	t := s.t
	if _, err := exec.LookPath("chromium"); err != nil {
		testenv.Missing(t, "there is no chromium on the PATH")
	}
	shared, err := browser()
	require.NoError(t, err)
	p := &page{t: t}
	ctx, closeTab := chromedp.NewContext(shared, chromedp.WithNewBrowserContext(), chromedp.WithListener(func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.requests = append(p.requests, e.Request)
		}
	}))
	p.ctx = ctx
	messages, said := chromedp.Console(ctx), make(chan []string)
	go func() {
		var all []string
		for m, err := range messages {
			if err == nil && m.Type != chromedp.ConsoleDebug {
				all = append(all, m.Text+" at "+m.URL)
			}
		}
		said <- all
	}()
	t.Cleanup(func() {
		closeTab()
		for _, text := range <-said {
			if !slices.ContainsFunc(p.tolerated, func(part string) bool { return strings.Contains(text, part) }) {
				t.Error("the console says:", text)
			}
		}
		for _, r := range p.sent("") {
			assert.True(t, strings.HasPrefix(r.URL, s.url), "a request has left the site: %s", r.URL)
		}
	})
	p.do(chromedp.EmulateViewport(1440, 1000), chromedp.Navigate(s.url+fragment))
	return p
}

// sent returns the requests whose URL has this ending.
func (p *page) sent(ending string) []*network.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r *network.Request) bool { return !strings.HasSuffix(r.URL, ending) })
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, steps...))
}

// script puts values into JavaScript, as JSON.
func script(format string, values ...any) string {
	encoded := make([]any, len(values))
	for i, value := range values {
		encoded[i], _ = json.Marshal(value)
	}
	return fmt.Sprintf(format, encoded...)
}

func (p *page) eval[T any](expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(p.t, err, expression)
	return value
}

func (p *page) until(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !p.eval[bool]("!!(" + condition + ")"); p.frame() {
		if time.Now().After(deadline) {
			require.Fail(p.t, "it never came true: "+condition, p.eval[string]("document.body.innerText"))
		}
	}
}

// frame waits until the page has drawn what has changed.
func (p *page) frame() {
	p.eval[bool]("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn, 0, true)))")
}

// element is an expression for the first match of a selector that has some text in it.
func element(selector, text string) string {
	return script("[...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s))", selector, text)
}

func (p *page) see(selector, text string) {
	p.t.Helper()
	p.until(element(selector, text))
}

func (p *page) texts(selector string) []string {
	return p.eval[[]string](script("[...document.querySelectorAll(%s)].map((e) => e.textContent)", selector))
}

// click gives the page exactly one click, on its target. The page may move between the aim and the
// click; it then hears nothing of that click, and the aim is taken anew.
func (p *page) click(selector, text string) {
	p.t.Helper()
	steady := element(selector, text) + `?.matches(":not(.unsteady)")`
	p.eval[bool](`{
		const aiming = new AbortController();
		window.landed = aiming.signal;
		for (const type of ["mousedown", "click"]) {
			addEventListener(type, (event) => {
				if (!(` + steady + ` && ` + element(selector, text) + `.contains(event.target))) event.preventDefault(), event.stopPropagation();
				else if (type === "click") aiming.abort();
			}, { capture: true, signal: aiming.signal });
		}
		true;
	}`)
	for deadline := time.Now().Add(patience); !p.eval[bool]("landed.aborted"); p.frame() {
		require.True(p.t, time.Now().Before(deadline), "no click lands on %s %q", selector, text)
		p.until(steady)
		at := p.middle(selector, text)
		p.do(chromedp.MouseClickXY(at[0], at[1]))
	}
}

func (p *page) middle(selector, text string) [2]float64 {
	p.t.Helper()
	return p.eval[[2]float64](`{
		const target = ` + element(selector, text) + `;
		target.scrollIntoView({ block: "nearest" });
		const box = target.getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2];
	}`)
}

// lookAgain spares the wait for the page's next look at the server.
func (p *page) lookAgain() {
	p.t.Helper()
	p.eval[bool](`import("./inspector/actions.js").then((actions) => actions.lookAgain()).then(() => true)`)
}

// fill types over what the field with this label has.
func (p *page) fill(label, text string) {
	p.t.Helper()
	p.see("label", label)
	p.eval[bool]("{ const { control } = " + element("label", label) + "; control.focus(); control.select?.(); true }")
	p.press(text)
}

func (p *page) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
	p.frame()
}

// status waits for that of the selected run.
func (p *page) status(status string) {
	p.t.Helper()
	p.see(".title .status", status)
}

// outline waits for the rows of the timeline to be these, each with its depth and its tags.
func (p *page) outline(want ...string) {
	p.t.Helper()
	const rows = `[...document.querySelectorAll("[role=treeitem]")].map((row) =>
		"  ".repeat(row.ariaLevel - 1) + [...row.querySelectorAll(".name, .tag")].map((e) => e.textContent).join(": "))`
	for deadline := time.Now().Add(patience); !slices.Equal(want, p.eval[[]string](rows)) && time.Now().Before(deadline); {
		p.frame()
	}
	require.Equal(p.t, want, p.eval[[]string](rows))
}
