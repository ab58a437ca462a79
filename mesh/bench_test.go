package mesh_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

// counted is written by every node, so that every join has something to merge.
type counted struct {
	Nodes int `mesh:"sum"`
}

// builder declares counting nodes.
type builder struct {
	*mesh.Graph[counted]
	nodes int
}

func (g *builder) add(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strconv.Itoa(g.nodes)
		g.AddFunc(names[i], func(_ context.Context, s counted) (counted, error) { s.Nodes++; return s, nil })
		g.nodes++
	}
	return names
}

// nest declares n nodes as a fork with two branches, each nested in turn. left
// says how many nodes the first branch gets.
func (g *builder) nest(n int, left func(int) int) (first, last string) {
	if n < 4 {
		names := g.add(max(n, 1))
		chain(g.Graph, names...)
		return names[0], names[len(names)-1]
	}
	ends := g.add(2)
	a, aEnd := g.nest(left(n-2), left)
	b, bEnd := g.nest(n-2-left(n-2), left)
	g.AddFork(ends[0], a, b)
	g.AddEdge(aEnd, ends[1])
	g.AddEdge(bEnd, ends[1])
	return ends[0], ends[1]
}

func (g *builder) diamonds(from string, n int) {
	for g.nodes < n {
		d := g.add(3)
		g.AddFork(from, d[0], d[1])
		g.AddEdge(d[0], d[2])
		g.AddEdge(d[1], d[2])
		from = d[2]
	}
	g.AddEdge(from, mesh.End)
}

func nested(left func(int) int) func(*builder, int) {
	return func(g *builder, n int) {
		first, last := g.nest(n, left)
		g.AddEdge(mesh.Start, first)
		g.AddEdge(last, mesh.End)
	}
}

// layered leads each node to two of the next layer.
func layered(width int) func(*builder, int) {
	return func(g *builder, n int) {
		layer := g.add(width)
		g.AddFork(mesh.Start, layer...)
		for g.nodes < n {
			next := g.add(width)
			for i, name := range layer {
				g.AddFork(name, next[i], next[(i+1)%width])
			}
			layer = next
		}
		for _, name := range layer {
			g.AddEdge(name, mesh.End)
		}
	}
}

// ladder is a chain of which each step also starts a task on the side.
func ladder(g *builder, n int) {
	from := mesh.Start
	for g.nodes < n {
		rung := g.add(2)
		g.AddFork(from, rung...)
		g.AddEdge(rung[1], mesh.End)
		from = rung[0]
	}
	g.AddEdge(from, mesh.End)
}

var shapes = []struct {
	name    string
	declare func(g *builder, n int)
}{
	{"chain", func(g *builder, n int) {
		chain(g.Graph, append(append([]string{mesh.Start}, g.add(n)...), mesh.End)...)
	}},
	{"wide", func(g *builder, n int) { layered(n)(g, n) }},
	{"diamonds", func(g *builder, n int) { g.diamonds(mesh.Start, n) }},
	{"nested", nested(func(n int) int { return n / 2 })},
	{"nested-deep", nested(func(int) int { return 1 })},
	{"ladder", ladder},
	{"layered", layered(10)},
	{"layered-wide", layered(100)},
}

// measure reports the time and the bytes that work takes for each of its n units.
func measure(b *testing.B, n int, unit string, work func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for b.Loop() {
		work()
	}
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/"+unit)
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N*n), "B/"+unit)
}

func BenchmarkGraph(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{100, 1000, 10_000} {
			g := &builder{Graph: mesh.NewGraph[counted]()}
			shape.declare(g, n)
			b.Run(fmt.Sprint(shape.name, "/compile/", n), func(b *testing.B) {
				measure(b, g.nodes, "node", func() { compile(b, g.Graph) })
			})
			b.Run(fmt.Sprint(shape.name, "/run/", n), func(b *testing.B) {
				p := compile(b, g.Graph)
				measure(b, g.nodes, "node", func() {
					if res, err := p.Run(b.Context(), counted{}); err != nil || res.State.Nodes != g.nodes {
						b.Fatal(res.State, err)
					}
				})
			})
		}
	}
}

func BenchmarkMap(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		items := make([]int, n)
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			measure(b, n, "item", func() {
				_, err := mesh.Map(b.Context(), items, 0, func(_ context.Context, i int) (int, error) { return i + 1, nil })
				require.NoError(b, err)
			})
		})
	}
}

func BenchmarkAMegabyteThroughAFork(b *testing.B) {
	type record struct {
		ID   int
		Tags []string
	}
	type large struct {
		Text    string
		Bytes   []byte
		Records []record
		Nodes   int `mesh:"sum"`
	}
	records := make([]record, 1<<20/64)
	for i := range records {
		records[i] = record{i, []string{"a", "b"}}
	}
	g := mesh.NewGraph[large]()
	branches := []string{"a", "b", "c", "d"}
	g.AddFork(mesh.Start, branches...)
	for _, name := range branches {
		g.AddFunc(name, func(_ context.Context, s large) (large, error) { s.Nodes++; return s, nil })
		g.AddEdge(name, mesh.End)
	}
	p := compile(b, g)
	for name, s := range map[string]large{"text": {Text: string(make([]byte, 1<<20))}, "bytes": {Bytes: make([]byte, 1<<20)}, "records": {Records: records}} {
		b.Run(name, func(b *testing.B) {
			measure(b, len(branches), "branch", func() {
				_, err := p.Run(b.Context(), s)
				require.NoError(b, err)
			})
		})
	}
}

func BenchmarkSkippingDiamonds(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		g := &builder{Graph: mesh.NewGraph[counted]()}
		g.AddFunc("bad", func(_ context.Context, s counted) (counted, error) { return s, errBroken }, mesh.OnError(mesh.SkipDependents))
		g.AddEdge(mesh.Start, "bad")
		g.diamonds("bad", n)
		p := compile(b, g.Graph)
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			measure(b, g.nodes, "node", func() {
				res, err := p.Run(b.Context(), counted{})
				require.NoError(b, err)
				require.Len(b, res.Failures, g.nodes+1)
			})
		})
	}
}
