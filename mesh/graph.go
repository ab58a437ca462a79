// Package mesh runs nodes as a graph, with a state of your own type flowing
// through them.
//
// Declare nodes and edges on a [Graph], and [Graph.Compile] it once, at
// start-up, into a [Pipeline] that any number of goroutines can run. Compile
// reports every fault of the graph at once, each with the line that declared it.
//
// Edges may choose, loop, and fork into parallel branches whose states merge
// again the same way whatever the timing ([Graph.AddFork]). [NodeOption] values
// say what happens when a node is slow or fails, and [Map] works through many
// items inside one node.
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
	extras  []extraDecl[S]
	checks  []func(S) error
	options []Option
}

type nodeDecl[S any] struct {
	name     string
	node     Node[S]
	site     site.Site
	options  []NodeOption
	recovery bool
}

// extraDecl gives a node a merge function or an undo.
type extraDecl[S any] struct {
	node  string
	merge func(Join[S]) (S, error)
	undo  func(context.Context, S) error
	site  site.Site
}

// exitDecl is the way out of a node.
type exitDecl[S any] struct {
	kind       exitKind
	from       string
	targets    []string
	choose     func(S) string
	chooseMany func(S) []string
	site       site.Site
}

type exitKind uint8

const (
	plainExit exitKind = iota
	conditionalExit
	forkExit
	conditionalForkExit
)

func (k exitKind) forks() bool { return k == forkExit || k == conditionalForkExit }

func (k exitKind) chooses() bool { return k == conditionalExit || k == conditionalForkExit }

// NewGraph returns an empty graph over the state type S.
func NewGraph[S any]() *Graph[S] { return &Graph[S]{} }

// AddNode declares a node.
func (g *Graph[S]) AddNode(name string, node Node[S], options ...NodeOption) {
	g.nodes = append(g.nodes, nodeDecl[S]{name, node, site.OfCaller(), options, false})
}

// AddFunc declares a function as a node.
func (g *Graph[S]) AddFunc(name string, fn func(ctx context.Context, state S) (S, error), options ...NodeOption) {
	g.nodes = append(g.nodes, nodeDecl[S]{name, NodeFunc[S](fn), site.OfCaller(), options, false})
}

// AddRecovery declares a node that runs only in the place of one that failed
// and names it with [FallbackTo]. It has no edges: it gets the state that the
// failed node was given, and the run goes on along that node's edges. Its
// options are its own.
func (g *Graph[S]) AddRecovery(name string, node Node[S], options ...NodeOption) {
	g.nodes = append(g.nodes, nodeDecl[S]{name, node, site.OfCaller(), options, true})
}

// AddEdge makes to run after from. Each node, and [Start], has one way out.
func (g *Graph[S]) AddEdge(from, to string) {
	g.exits = append(g.exits, exitDecl[S]{kind: plainExit, from: from, targets: []string{to}, site: site.OfCaller()})
}

// AddConditionalEdge lets choose say, from the state that from returned, which
// of targets runs next. A target may be an earlier node, which makes a loop.
func (g *Graph[S]) AddConditionalEdge(from string, choose func(state S) string, targets ...string) {
	g.exits = append(g.exits, exitDecl[S]{kind: conditionalExit, from: from, targets: slices.Clone(targets), choose: choose, site: site.OfCaller()})
}

// AddFork makes all of targets run after from, in parallel, each on its own
// copy of the state.
//
// A node that several branches lead to is a join, and so is [End]. It runs once,
// after every branch that can still reach it, on their merged states: a field
// or map entry that one branch changed is taken, what branches appended to a
// slice is joined in the order of targets, and two writes to one place are a
// [*ConflictError]. A field's tag chooses another rule:
//
//	Tokens int     `mesh:"sum"`     // the branches' increases are added up
//	Status string  `mesh:"replace"` // the last in the order of targets wins
//	DB     *sql.DB `mesh:"shared"`  // it is not copied: all branches use the one value
func (g *Graph[S]) AddFork(from string, targets ...string) {
	g.exits = append(g.exits, exitDecl[S]{kind: forkExit, from: from, targets: slices.Clone(targets), site: site.OfCaller()})
}

// AddConditionalFork is [Graph.AddFork] to those of targets that choose names.
// If it names none, the run goes on where the branches would have met. [End] may
// be among targets, and is chosen alone or by naming none.
func (g *Graph[S]) AddConditionalFork(from string, choose func(state S) []string, targets ...string) {
	g.exits = append(g.exits, exitDecl[S]{kind: conditionalForkExit, from: from, targets: slices.Clone(targets), chooseMany: choose, site: site.OfCaller()})
}

// AddMerge has merge make the state for a join, which may be [End], in place of
// the usual rules. The join becomes a [Collector]. If a conditional fork starts
// no branch, there is nothing to merge and merge is not called.
func (g *Graph[S]) AddMerge(join string, merge func(Join[S]) (S, error)) {
	g.extras = append(g.extras, extraDecl[S]{node: join, merge: merge, site: site.OfCaller()})
}

// AddUndo declares how to compensate for a node. If the run fails or is
// cancelled, undo is called for each time that the node completed, latest node
// first, with the state that it returned. Its context is not cancelled with the
// run; see [WithUndoTimeout].
func (g *Graph[S]) AddUndo(node string, undo func(ctx context.Context, state S) error) {
	g.extras = append(g.extras, extraDecl[S]{node: node, undo: undo, site: site.OfCaller()})
}

// AddCheck has check look at the state that a run is given. If it returns an error,
// nothing is begun or stored, and the run fails with [ErrInput].
func (g *Graph[S]) AddCheck(check func(state S) error) { g.checks = append(g.checks, check) }

// Configure sets options for [Graph.Compile], for code that declares a graph
// and leaves compiling it to somebody else, as under fxmodule.
func (g *Graph[S]) Configure(options ...Option) { g.options = append(g.options, options...) }
