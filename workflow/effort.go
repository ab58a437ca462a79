package workflow

import (
	"fmt"
	"maps"
	"reflect"

	"github.com/expr-lang/expr/ast"
)

const (
	// maxEffort is how many items the predicates of one expression may look at. The library
	// limits only memory, and predicates that nest take none however long they run.
	maxEffort = 2_000_000
	// maxBuiltMB is how much the lists and objects that one expression builds may hold. One that
	// has the same value many times takes little memory, until it is compared or written out.
	maxBuiltMB = 128
)

// These are names that no file can write as variables of its own.
const stepVariable, scaleVariable = "step counter", "scale of values"

// counting has every predicate call the step counter first, and puts on the scale all that can
// hold a value more than once.
type counting struct{}

func (counting) Visit(n *ast.Node) {
	call := func(name string, arguments ...ast.Node) ast.Node {
		return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
	}
	switch node := (*n).(type) {
	case *ast.PredicateNode:
		node.Node = &ast.SequenceNode{Nodes: []ast.Node{call(stepVariable), node.Node}}
	case *ast.ArrayNode, *ast.MapNode:
		*n = call(scaleVariable, node)
	case *ast.BuiltinNode:
		if node.Name == "map" || node.Name == "concat" {
			*n = call(scaleVariable, node)
		}
	}
}

// counted returns vars with a step counter and a scale for one evaluation. The library makes
// errors of their panics.
func counted(vars variables) variables {
	steps, room, vars := 0, maxBuiltMB<<20, maps.Clone(vars)
	vars[stepVariable] = func() bool {
		if steps++; steps > maxEffort {
			panic(fmt.Sprintf("it looks at more than %d items", maxEffort))
		}
		return true
	}
	vars[scaleVariable] = func(value any) any {
		if room = roomAfter(reflect.ValueOf(value), room); room < 0 {
			panic(fmt.Sprintf("it builds lists and objects of more than %d MB", maxBuiltMB))
		}
		return value
	}
	return vars
}

// roomAfter takes the size of v from room, and stops once that is used up.
func roomAfter(v reflect.Value, room int) int {
	const perValue = 16
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch room -= perValue; v.Kind() {
	case reflect.String:
		room -= v.Len()
	case reflect.Slice:
		for i := 0; i < v.Len() && room >= 0; i++ {
			room = roomAfter(v.Index(i), room)
		}
	case reflect.Map:
		for pair := v.MapRange(); room >= 0 && pair.Next(); {
			room = roomAfter(pair.Value(), roomAfter(pair.Key(), room))
		}
	default:
	}
	return room
}
