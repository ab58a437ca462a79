package mesh_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

var line = regexp.MustCompile(`\w+_test\.go:\d+`)

// faults returns the lines of the compile error, with each place in a test as @.
func faults[S any](t *testing.T, g *mesh.Graph[S], options ...mesh.Option) []string {
	t.Helper()
	p, err := g.Compile("p", options...)
	require.Nil(t, p)
	require.Error(t, err)
	return strings.Split(strings.ReplaceAll(line.ReplaceAllString(err.Error(), "@"), `pipeline "p": `, ""), "\n")
}

func TestCompileReportsEveryFaultAtOnce(t *testing.T) {
	g := logging("write", "review", "stuck", "ping", "pong", "write", mesh.End)
	g.AddNode("nothing", nil)
	g.AddEdge(mesh.Start, "write")
	g.AddEdge(mesh.Start, "ping")
	g.AddConditionalEdge("write", func(state) string { return "" }, "revuew", "stuck", "nothing")
	chain(g, "ping", "pong", "ping")
	chain(g, "review", mesh.End, "write")
	g.AddEdge("wirte", mesh.Start)
	g.AddConditionalEdge("nothing", nil)

	require.Equal(t, []string{
		`WithMaxSteps(0) lets no node run`,
		`duplicate node "write" (@); it is first declared at @`,
		`a node cannot be named "(end)" (@)`,
		`node "nothing" is nil (@)`,
		`two initial nodes: Start leads to ["write"] (@) and to ["ping"] (@); to run both use AddFork, to choose use AddConditionalEdge`,
		`edge from "write" to undeclared node "revuew" (@); did you mean "review"?`,
		`edge from End (@); nothing runs after End`,
		`edge from "wirte" to Start (@); to loop, lead it to the first node`,
		`edge from undeclared node "wirte" (@); did you mean "write"?`,
		`the conditional edge from "nothing" (@) needs a function, and after it every target that it may choose`,
		`node "review" is unreachable (@); no edge leads to it from Start`,
		`node "stuck" is a dead end (@); add an edge from it, perhaps to mesh.End`,
		`node "ping" has no way to End (@); every path from it loops for ever`,
		`node "pong" has no way to End (@); every path from it loops for ever`,
	}, faults(t, g, mesh.WithMaxSteps(0)))
}

func TestOneMistakeIsOneFault(t *testing.T) {
	g := logging("a", "b")
	chain(g, "a", "b", mesh.End)
	require.Equal(t, []string{"no initial node; add an edge from mesh.Start"}, faults(t, g))

	g = logging("a", "b")
	chain(g, mesh.Start, "a", "b")
	require.Len(t, faults(t, g), 1)

	g.AddEdge("b", mesh.End)
	g.AddEdge("a", mesh.End)
	require.Len(t, faults(t, g), 1)
	require.Contains(t, faults(t, g)[0], `node "a" has two ways out`)
}

func TestAPipelineOutlivesChangesToItsGraph(t *testing.T) {
	g := logging("a")
	targets := []string{mesh.End}
	g.AddEdge(mesh.Start, "a")
	g.AddConditionalEdge("a", func(state) string { return mesh.End }, targets...)
	p := compile(t, g)
	targets[0] = "b"
	g.AddFunc("b", logs("b"))
	g.AddEdge("a", "b")

	res, err := p.Run(t.Context(), state{})
	require.NoError(t, err)
	require.Equal(t, []string{"a"}, res.State.Log)
}
