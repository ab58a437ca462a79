package mesh

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
)

// arrow is an edge in a picture.
type arrow struct {
	from, to int
	kind     exitKind
	fallback bool
}

func (p *Pipeline[S]) arrows() iter.Seq[arrow] {
	return func(yield func(arrow) bool) {
		for from := range p.vertices {
			v := &p.vertices[from]
			for _, to := range v.targets {
				if !yield(arrow{from: from, to: to, kind: v.exit.kind}) {
					return
				}
			}
			if v.fallback != 0 && !yield(arrow{from: from, to: v.fallback, fallback: true}) {
				return
			}
		}
	}
}

// Edge is a way from one node to another, or from [Start] or to [End].
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Kind is "edge", "choice", "fork", "conditional_fork" or "fallback".
	Kind string `json:"kind"`
}

// Edges returns the graph, for a picture of your own. Every node is in some edge.
func (p *Pipeline[S]) Edges() (edges []Edge) {
	kinds := [...]string{plainExit: "edge", conditionalExit: "choice", forkExit: "fork", conditionalForkExit: "conditional_fork"}
	for a := range p.arrows() {
		if edges = append(edges, Edge{p.vertices[a.from].name, p.vertices[a.to].name, kinds[a.kind]}); a.fallback {
			edges[len(edges)-1].Kind = "fallback"
		}
	}
	return edges
}

// Mermaid draws the pipeline as a Mermaid flowchart. Forks are thick, choices
// dotted, and fallbacks labelled.
func (p *Pipeline[S]) Mermaid() string {
	var b strings.Builder
	b.WriteString("flowchart TD\n    n0([Start])\n    n1([End])\n")
	for i := firstNode; i < len(p.vertices); i++ {
		shape := `    n%d["%s"]` + "\n"
		if p.vertices[i].recovery {
			shape = `    n%d{{"%s"}}` + "\n"
		}
		fmt.Fprintf(&b, shape, i, mermaidText(p.vertices[i].name))
	}
	links := [...]string{plainExit: "-->", conditionalExit: "-.->", forkExit: "==>", conditionalForkExit: "-. fork .->"}
	for a := range p.arrows() {
		link := links[a.kind]
		if a.fallback {
			link = "-. on error .->"
		}
		fmt.Fprintf(&b, "    n%d %s n%d\n", a.from, link, a.to)
	}
	return b.String()
}

// DOT draws the pipeline for Graphviz. Forks are thick, choices dashed, and
// fallbacks labelled.
func (p *Pipeline[S]) DOT() string {
	var b strings.Builder
	fmt.Fprintf(&b, "digraph \"%s\" {\n    node [shape=box];\n", dotText(p.name))
	b.WriteString("    n0 [label=\"Start\", shape=oval];\n    n1 [label=\"End\", shape=oval];\n")
	for i := firstNode; i < len(p.vertices); i++ {
		shape := ""
		if p.vertices[i].recovery {
			shape = ", shape=hexagon"
		}
		fmt.Fprintf(&b, "    n%d [label=\"%s\"%s];\n", i, dotText(p.vertices[i].name), shape)
	}
	styles := [...]string{conditionalExit: " [style=dashed]", forkExit: " [penwidth=2]", conditionalForkExit: " [style=dashed, penwidth=2]"}
	for a := range p.arrows() {
		style := styles[a.kind]
		if a.fallback {
			style = ` [style=dotted, label="on error"]`
		}
		fmt.Fprintf(&b, "    n%d -> n%d%s;\n", a.from, a.to, style)
	}
	b.WriteString("}\n")
	return b.String()
}

// mermaidText also breaks up "direction LR", which Mermaid takes for a statement
// wherever on a line it stands.
func mermaidText(name string) string {
	return strings.ReplaceAll(escape(name, "#%d;", func(rune) bool { return false }), "direction ", "direction#32;")
}

// dotText leaves alone what is not ASCII, since Graphviz misreads the entities of
// the higher planes. It gives a backslash a meaning even as an entity.
func dotText(name string) string {
	return escape(strings.ReplaceAll(name, `\`, `\\`), "&#%d;", func(r rune) bool {
		return strings.ContainsRune(`\-_`, r) || r > unicode.MaxASCII
	})
}

// escape writes as an entity every character that could mean something to a
// diagram's parser, so that a name stays text.
func escape(name, entity string, harmless func(rune) bool) string {
	var b strings.Builder
	for _, r := range name {
		switch {
		case unicode.IsControl(r):
			b.WriteByte(' ')
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' || harmless(r):
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, entity, r)
		}
	}
	return b.String()
}
