package mesh_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

func TestPicturesShowEveryKindOfEdge(t *testing.T) {
	g := logging("a", "b")
	g.AddFunc("c", fails, mesh.FallbackTo("spare"))
	g.AddRecovery("spare", logs("spare"))
	g.AddFork(mesh.Start, "a", "b")
	g.AddConditionalEdge("a", func(state) string { return "c" }, "c")
	g.AddConditionalFork("b", func(state) []string { return nil }, "c")
	g.AddEdge("c", mesh.End)
	p := compile(t, g)
	require.Equal(t, `flowchart TD
    n0([Start])
    n1([End])
    n2["a"]
    n3["b"]
    n4["c"]
    n5{{"spare"}}
    n0 ==> n2
    n0 ==> n3
    n2 -.-> n4
    n3 -. fork .-> n4
    n4 --> n1
    n4 -. on error .-> n5
`, p.Mermaid())
	require.Equal(t, `digraph "p" {
    node [shape=box];
    n0 [label="Start", shape=oval];
    n1 [label="End", shape=oval];
    n2 [label="a"];
    n3 [label="b"];
    n4 [label="c"];
    n5 [label="spare", shape=hexagon];
    n0 -> n2 [penwidth=2];
    n0 -> n3 [penwidth=2];
    n2 -> n4 [style=dashed];
    n3 -> n4 [style=dashed, penwidth=2];
    n4 -> n1;
    n4 -> n5 [style=dotted, label="on error"];
`+"}\n", p.DOT())
}

func TestANameStaysTextInAPicture(t *testing.T) {
	for name, want := range map[string][2]string{
		`"]; x`:        {`#34;#93;#59; x`, `&#34;&#93;&#59; x`},
		"<b>&amp;":     {`#60;b#62;#38;amp#59;`, `&#60;b&#62;&#38;amp&#59;`},
		"a\n%%{b":      {`a #37;#37;#123;b`, `a &#37;&#37;&#123;b`},
		`\N\`:          {`#92;N#92;`, `\\N\\`},
		"- _a_ end":    {`#45; #95;a#95; end`, `- _a_ end`},
		"direction LR": {`direction#32;LR`, `direction LR`},
		"été 🙂":        {`été #128578;`, `été 🙂`},
	} {
		g := logging(name)
		chain(g, mesh.Start, name, mesh.End)
		p := compile(t, g)
		require.Contains(t, p.Mermaid(), "\n    n2[\""+want[0]+"\"]\n")
		require.Contains(t, p.DOT(), "\n    n2 [label=\""+want[1]+"\"];\n")
	}
}
