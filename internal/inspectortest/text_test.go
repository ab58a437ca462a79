package inspectortest_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/serve"
)

func TestMarkupStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=bait onerror=alert(1)><b>bold</b>`
	s := newSite(t)
	clerk := s.clerk()
	g := mesh.NewGraph[ticket]()
	g.AddFunc("<i>", func(ctx context.Context, t ticket) (ticket, error) {
		res, err := clerk.Run(ctx, agent.Task{Description: t.Ask})
		t.Answer = res.Output
		return t, err
	})
	g.AddFunc("constructor", func(_ context.Context, t ticket) (ticket, error) { return t, errors.New(markup) })
	g.AddEdge(mesh.Start, "<i>")
	g.AddEdge("<i>", "constructor")
	g.AddEdge("constructor", mesh.End)
	s.serve(serve.Pipeline(s.compile("desk", g)))
	s.models.Script(openroutertest.Call("refund", `{"order":"`+markup+`"}`), openroutertest.Reply{
		Text: markup + "\u202e", Reasoning: markup,
		Images: []model.Media{{URL: s.url + "bait"}}, Citations: []model.Citation{{URL: s.url + "bait", Title: markup}},
	})
	input, _ := json.Marshal(ticket{Ask: markup})
	s.start(boss, string(input))

	p := s.open(asBoss)
	shown := func(selector string) {
		t.Helper()
		p.see(selector, markup)
		require.Empty(t, p.texts("main :is(img, b, a, script, iframe, audio, video)"))
	}
	shown(".pause")
	p.click(".pause button", "Approve")
	p.node("<i>", "done")
	shown(".tab .error")
	shown(".row.failed")
	p.click(".row.kind-model", markup)
	shown(".role-user")
	shown(".role-assistant .caption")
	p.see(".role-assistant", markup+"‹U+202E›")
	p.see(".role-assistant .caption", "image")
	p.click("[role=tab]", "State")
	shown(".step")
	require.Empty(t, p.sent("bait"))

	refused := p.eval[string](`try { document.createElement("p").innerHTML = "<b>"; "" } catch (error) { error.name }`)
	p.tolerated = []string{"TrustedHTML"}
	require.Equal(t, "TypeError", refused, "the policy forbids markup from strings")
}

func TestLongTextIsClippedUntilAskedFor(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	words := strings.Repeat("a b, ", 1000)
	s.models.Script(openroutertest.Say(`["` + words + `"]`))
	s.start(boss, `{"ask": "Hello"}`)
	p := s.open(asBoss)
	p.see(".members .string", `"a b, a b, `)
	require.Less(t, len(p.texts(".members .string")[0]), len(words))
	p.click("button", "Show all 5,004 characters")
	p.see(".members .string", `"`+words+`"`)
}

func TestAnArgumentCannotLookLikeAnother(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	// An override, a space of no width, a tag, a Cyrillic letter, and digits between Hebrew letters.
	s.models.Script(openroutertest.Call("refund", "{\"order\":\"\u202e2401\u202c\u200b\U000e0041 p\u0430y \u05d0 1 2 \u05d1\\n\"}"))
	s.start(boss, `{"ask": "Hello"}`)
	p := s.open(asBoss)
	p.see(".pause", "order")
	require.Equal(t, []string{"\"‹U+202E›2401‹U+202C›‹U+200B›‹U+E0041› p\u0430y \u05d0 1 2 \u05d1\\n\""}, p.texts(".pause .string"))
	require.Contains(t, p.texts(".pause mark"), "\u0430")
	require.True(t, p.eval[bool](`{
		const digits = [...document.querySelector(".pause .string").childNodes].find((node) => node.data === " 1 2 ");
		const place = (i) => {
			const range = new Range();
			range.setStart(digits, i), range.setEnd(digits, i + 1);
			const { x, y } = range.getBoundingClientRect();
			return y * 10000 + x;
		};
		place(1) < place(3);
	}`), "characters stand in their order")
}
