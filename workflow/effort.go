package workflow

import (
	"fmt"
	"maps"

	"github.com/expr-lang/expr/ast"
)

// maxEffort is how many items the predicates of one expression may look at. The library
// limits only memory, and predicates that nest take none however long they run.
const maxEffort = 2_000_000

// stepVariable is a name that no file can write as a variable of its own.
const stepVariable = "step counter"

// counting has every predicate call the step counter first.
type counting struct{}

func (counting) Visit(n *ast.Node) {
	if predicate, ok := (*n).(*ast.PredicateNode); ok {
		predicate.Node = &ast.SequenceNode{Nodes: []ast.Node{&ast.CallNode{Callee: &ast.IdentifierNode{Value: stepVariable}}, predicate.Node}}
	}
}

// counted returns vars with a step counter for one evaluation.
func counted(vars variables) variables {
	steps, vars := 0, maps.Clone(vars)
	vars[stepVariable] = func() bool {
		if steps++; steps > maxEffort {
			panic(fmt.Sprintf("it looks at more than %d items", maxEffort)) // the library makes it an error
		}
		return true
	}
	return vars
}
