package main

import (
	"context"
	"strconv"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/node"
)

// inRow declares a node for each name, one after another from Start to End.
func inRow[S any](g *mesh.Graph[S], names []string, add func(name string)) {
	last := mesh.Start
	for _, name := range names {
		add(name)
		g.AddEdge(last, name)
		last = name
	}
	g.AddEdge(last, mesh.End)
}

// repeated declares a chain in which each node is n.
func repeated[S any](nodes int, n mesh.Node[S], options ...mesh.Option) func(*mesh.Graph[S]) {
	return func(g *mesh.Graph[S]) {
		g.Configure(options...)
		inRow(g, chain{nodes}.names(), func(name string) { g.AddNode(name, n) })
	}
}

// increments declares a chain that counts its nodes.
func increments(nodes int, options ...mesh.Option) func(*mesh.Graph[int]) {
	return repeated(nodes, mesh.NodeFunc[int](increment), options...)
}

func runChain(f *fixture, via way, nodes int) (operation, error) {
	return countingVia(f, via, nodes, increments(nodes))
}

func runLoop(f *fixture, via way, passes int) (operation, error) {
	return countingVia(f, via, passes, func(g *mesh.Graph[int]) {
		g.Configure(mesh.WithMaxSteps(passes))
		g.AddFunc("pass", increment)
		g.AddEdge(mesh.Start, "pass")
		g.AddConditionalEdge("pass", func(n int) string {
			if n < passes {
				return "pass"
			}
			return mesh.End
		}, "pass", mesh.End)
	})
}

func innerPipelines(f *fixture, via way, pipelines int) (operation, error) {
	three := chain{nodes: 3}
	inner, err := meshChain(three.names())
	if err != nil {
		return nil, err
	}
	return countingVia(f, via, pipelines*three.nodes, repeated(pipelines, node.Call(inner)))
}

func upTo(size int) []int {
	numbers := make([]int, size)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// mapping is a node that maps each over the numbers below size, and counts those
// that it has incremented.
func mapping(size int, each func(context.Context, int) (int, error)) mesh.Node[int] {
	items := upTo(size)
	return node.Map(node.Mapping[int, int, int]{
		Items: func(int) []int { return items },
		Each:  each,
		Collect: func(right int, results []mesh.Item[int]) int {
			for i := range results {
				if results[i].Err == nil && results[i].Value == i+1 {
					right++
				}
			}
			return right
		},
	})
}

func mapItems(f *fixture, via way, size int) (operation, error) {
	return countingVia(f, via, size, repeated(1, mapping(size, increment)))
}

// visits counts the nodes that ran, in whichever branch.
type visits struct {
	Nodes int `mesh:"sum"`
}

func visit(_ context.Context, v visits) (visits, error) { return visits{v.Nodes + 1}, nil }

// visiting runs a graph of that many nodes, each of which should run once.
func visiting(f *fixture, via way, nodes int, declare func(*mesh.Graph[visits])) (operation, error) {
	p, err := pipelineVia(f, via, declare)
	return func(ctx context.Context) error {
		res, err := p.Run(ctx, visits{})
		return expect(res.State.Nodes, nodes, err)
	}, err
}

func runFork(f *fixture, via way, branches int) (operation, error) {
	return visiting(f, via, branches, forkTo(branches))
}

func forkTo(branches int, options ...mesh.Option) func(*mesh.Graph[visits]) {
	return func(g *mesh.Graph[visits]) {
		g.Configure(options...)
		names := chain{branches}.names()
		g.AddFork(mesh.Start, names...)
		for _, name := range names {
			g.AddFunc(name, visit)
			g.AddEdge(name, mesh.End)
		}
	}
}

// diamonds declares a row of diamonds, each a fork of two and their join. The
// nodes that are left over come first, in a chain.
func diamonds(nodes int) func(*mesh.Graph[visits]) {
	return func(g *mesh.Graph[visits]) {
		added := 0
		add := func() string {
			added++
			name := "node" + strconv.Itoa(added)
			g.AddFunc(name, visit)
			return name
		}
		last := mesh.Start
		for range nodes % 3 {
			next := add()
			g.AddEdge(last, next)
			last = next
		}
		for range nodes / 3 {
			left, right, join := add(), add(), add()
			g.AddFork(last, left, right)
			g.AddEdge(left, join)
			g.AddEdge(right, join)
			last = join
		}
		g.AddEdge(last, mesh.End)
	}
}

func runDiamonds(f *fixture, via way, nodes int) (operation, error) {
	return visiting(f, via, nodes, diamonds(nodes))
}

// compileDiamonds checks once, in the setup, that such a graph runs rightly.
func compileDiamonds(f *fixture, via way, nodes int) (operation, error) {
	return func(ctx context.Context) error {
		once := &fixture{ctx: ctx}
		defer once.close()
		_, err := pipelineVia(once, via, diamonds(nodes))
		return err
	}, runOnce(f, func(f *fixture) (operation, error) { return runDiamonds(f, via, nodes) })
}
