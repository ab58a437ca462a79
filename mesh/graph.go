// Package mesh runs nodes as a graph, with a state of your own type flowing
// through them.
//
// Declare nodes and edges on a [Graph], and [Graph.Compile] it once, at
// start-up, into a [Pipeline] that any number of goroutines can run. Compile
// reports every fault of the graph at once, each with the line that declared it.
//
// A node is any code. If it passes its context on to an agent or to the model
// client, what they spend shows in the pipeline's [Result] and what they do in
// its events.
package mesh

import (
	"context"
	"slices"

	"github.com/agentmesh/agentmesh/internal/site"
)

// Start and End are where every run begins and ends. They are used in edges as
// the names of nodes are.
const (
	Start = "(start)"
	End   = "(end)"
)

// Node is one step of a pipeline. It must be safe for concurrent use.
type Node[S any] interface {
	// Run returns the next state. Beside an error, the state is ignored.
	Run(ctx context.Context, state S) (S, error)
}

// NodeFunc adapts a function to [Node].
type NodeFunc[S any] func(ctx context.Context, state S) (S, error)

// Run calls f.
func (f NodeFunc[S]) Run(ctx context.Context, state S) (S, error) { return f(ctx, state) }

// Graph is a pipeline being declared. Nodes and edges may come in any order,
// and faults are reported by [Graph.Compile]. It is not safe for concurrent use.
type Graph[S any] struct {
	nodes   []nodeDecl[S]
	exits   []exitDecl[S]
	options []Option
}

type nodeDecl[S any] struct {
	name string
	node Node[S]
	site site.Site
}

// exitDecl is the way out of a node.
type exitDecl[S any] struct {
	kind    exitKind
	from    string
	targets []string
	choose  func(S) string
	site    site.Site
}

type exitKind uint8

const (
	noExit exitKind = iota
	plainExit
	conditionalExit
)

// NewGraph returns an empty graph over the state type S.
func NewGraph[S any]() *Graph[S] { return &Graph[S]{} }

// AddNode declares a node.
func (g *Graph[S]) AddNode(name string, node Node[S]) {
	g.nodes = append(g.nodes, nodeDecl[S]{name, node, site.OfCaller()})
}

// AddFunc declares a function as a node.
func (g *Graph[S]) AddFunc(name string, fn func(ctx context.Context, state S) (S, error)) {
	g.nodes = append(g.nodes, nodeDecl[S]{name, NodeFunc[S](fn), site.OfCaller()})
}

// AddEdge makes to run after from. Each node, and [Start], has one way out.
func (g *Graph[S]) AddEdge(from, to string) {
	g.exits = append(g.exits, exitDecl[S]{kind: plainExit, from: from, targets: []string{to}, site: site.OfCaller()})
}

// AddConditionalEdge lets choose say, from the state that from returned, which
// of targets runs next. A target may be an earlier node, which makes a loop.
func (g *Graph[S]) AddConditionalEdge(from string, choose func(state S) string, targets ...string) {
	g.exits = append(g.exits, exitDecl[S]{conditionalExit, from, slices.Clone(targets), choose, site.OfCaller()})
}

// Configure sets options for [Graph.Compile], for code that declares a graph
// and leaves compiling it to somebody else, as under fxmodule.
func (g *Graph[S]) Configure(options ...Option) { g.options = append(g.options, options...) }
