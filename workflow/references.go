package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
)

// references checks what one expression reads, and notes it in its view.
type references struct {
	*view
	// used has the variables, with those nodes that the expression names.
	used   map[string]*shape
	shapes map[ast.Node]*shape
	own    map[string]bool   // declared with let
	whole  map[ast.Node]bool // uses of outputs, previous or failures that name no node
	// computed says that an index is worked out, which only a check of types can judge.
	computed bool
	err      error
}

type visitor func(ast.Node)

func (visit visitor) Visit(n *ast.Node) { visit(*n) }

func (v *view) check(root ast.Node) (*references, error) {
	r := &references{view: v, used: map[string]*shape{}, shapes: map[ast.Node]*shape{}, own: map[string]bool{}, whole: map[ast.Node]bool{}}
	ast.Walk(&root, visitor(func(n ast.Node) {
		if let, ok := n.(*ast.VariableDeclaratorNode); ok {
			r.own[let.Name] = true
		}
	}))
	ast.Walk(&root, visitor(func(n ast.Node) { // a node comes after those inside it
		if r.err == nil {
			r.err = r.visit(n)
		}
	}))
	for n := range r.whole {
		name := n.(*ast.IdentifierNode).Value
		r.used[name], v.readsAll[name] = nil, true
	}
	return r, r.err
}

func (r *references) visit(n ast.Node) error {
	switch n := n.(type) {
	case *ast.BuiltinNode:
		if slices.Contains(impure, n.Name) {
			return fmt.Errorf("there is no %s(), since an expression must give the same when a run is resumed", n.Name)
		}
	case *ast.IdentifierNode:
		return r.variable(n)
	case *ast.ChainNode:
		r.shapes[n] = r.shapes[n.Node]
	case *ast.MemberNode:
		return r.member(n)
	}
	return nil
}

func (r *references) variable(n *ast.IdentifierNode) error {
	s, known := r.known[n.Value]
	switch {
	case r.own[n.Value] && !known:
	case !known:
		return r.unknownVariable(n.Value)
	case byNode(n.Value):
		r.whole[n] = true
	default:
		r.shapes[n], r.used[n.Value], r.readsAll[n.Value] = s, s, true
	}
	return nil
}

// byNode reports whether a variable has a field for each node.
func byNode(name string) bool { return name == "outputs" || name == "previous" || name == "failures" }

func (r *references) unknownVariable(name string) error {
	switch known := slices.Sorted(maps.Keys(r.known)); {
	case r.graph.named[name] != nil:
		return fmt.Errorf("there is no variable %q; the output of that node is outputs.%s", name, name)
	case name == "item" || name == "index":
		return fmt.Errorf("%s is known only to the work of a map", name)
	case name == "pass" || name == "previous":
		return fmt.Errorf("%s is known only within a loop", name)
	case name == "context":
		return errors.New("context is known only to a node with runConfig.context.properties")
	default:
		hint := r.b.Hint(name, slices.Values(slices.Concat(known, builtin.Names)))
		return fmt.Errorf("there is no variable or function %q%s", name, cmp.Or(hint, "; the variables are "+strings.Join(known, ", ")))
	}
}

func (r *references) member(m *ast.MemberNode) error {
	of := r.shapes[m.Node]
	field, named := m.Property.(*ast.StringNode)
	switch {
	case named && r.whole[m.Node]:
		delete(r.whole, m.Node)
		return r.node(m, m.Node.(*ast.IdentifierNode).Value, field.Value)
	case of == nil:
	case !named:
		r.shapes[m], r.computed = of.items, true
	case of.kind == "string":
		return fmt.Errorf("%v is text, and has no field %q; for fields, give it a schema", m.Node, field.Value)
	case of.kind == "object":
		inner, has := of.fields[field.Value]
		if r.shapes[m] = inner; !has {
			known := slices.Sorted(maps.Keys(of.fields))
			return fmt.Errorf("%v has no field %q%s", m.Node, field.Value, cmp.Or(r.b.Hint(field.Value, slices.Values(known)), "; it has "+strings.Join(known, ", ")))
		}
	}
	return nil
}

// node checks the part "variable.name" of an expression.
func (r *references) node(m *ast.MemberNode, variable, name string) error {
	n := r.graph.named[name]
	switch {
	case n == nil:
		for other := range r.graph.names {
			if strings.HasPrefix(other, name+"-") {
				return fmt.Errorf("there is no node %q; a name with a hyphen is written %s[%q]", name, variable, other)
			}
		}
		return fmt.Errorf("there is no node %q%s", name, r.b.Hint(name, r.graph.names))
	case n.spec.RecoveryOnly:
		return fmt.Errorf("%q is recoveryOnly; its output stands under the name of the node that it stands in for", name)
	case variable == "previous" && !r.loop.outermost().has(n):
		return fmt.Errorf("%q is not in the loop, and so has no previous output", name)
	case variable != "previous" && !r.sees(variable, n) && r.loop != nil && r.loop.outermost().has(n):
		return fmt.Errorf("%q has yet to run in this pass; its last output is previous.%s", name, name)
	case variable != "previous" && !r.sees(variable, n):
		return fmt.Errorf("%q may not have run by then; add it to dependsOn", name)
	}
	if r.shapes[m] = textShape; variable != "failures" {
		r.shapes[m] = n.shape
	}
	if r.used[variable] == nil {
		r.used[variable] = &shape{kind: "object", fields: map[string]*shape{}}
	}
	r.used[variable].fields[name] = r.shapes[m]
	r.reads[read{variable, n}] = true
	return nil
}
