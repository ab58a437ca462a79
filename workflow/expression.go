package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/agentmesh/agentmesh/internal/strict"
)

// variables are what the expressions of one visit to a node can read.
type variables = map[string]any

// expression is code from a file. What it reads is only ever data to it.
type expression struct {
	source   string
	program  *vm.Program // nil if it is faulty, and then nothing will run
	gives    *shape      // nil if that is not known
	standsIn bool        // it ends in "?? value", and so means even a nil
}

const maxExpression = 4096

var running = append(slices.Clone(orderly), expr.Patch(counting{}))

// impure are the functions that read the clock or the machine's time zones. Without
// them an expression gives the same when a run is resumed.
var impure = []string{"now", "timezone", "date"}

// expression compiles source, which must give a value of the kind want unless that is reflect.Invalid.
func (v *view) expression(at strict.Pos, source string, want reflect.Kind) *expression {
	e := &expression{source: strings.TrimSpace(source)}
	if !v.b.Spend(at, 1+len(source)/4) {
		return e
	}
	if err := v.compile(at, e, want); err != nil {
		v.b.Failf(at, "in %.80q: %v", e.source, plainly(err))
	}
	return e
}

func (v *view) compile(at strict.Pos, e *expression, want reflect.Kind) error {
	if strings.HasPrefix(e.source, "{{") {
		return errors.New("this is an expression, which is written without {{ }}")
	}
	if len(e.source) > maxExpression {
		return fmt.Errorf("an expression may have %d bytes", maxExpression)
	}
	tree, err := parser.Parse(e.source)
	if err != nil {
		return err
	}
	refs, err := v.check(tree.Node)
	if err != nil {
		return err
	}
	if last, ok := tree.Node.(*ast.BinaryNode); ok {
		e.standsIn = last.Operator == "??"
	}
	// Most expressions of templates only name a value, and that has been checked.
	if e.gives = refs.shapes[tree.Node]; e.gives == nil || refs.computed || want != reflect.Invalid {
		var size int
		env := (&shape{kind: "object", fields: refs.used}).exprType(&size).(types.Map)
		v.b.Spend(at, size/8)
		if err := checkTypes(e.source, env, want); err != nil {
			return err
		}
	}
	if e.program = v.b.programs[e.source]; e.program == nil {
		e.program, err = expr.Compile(e.source, running...) // without the types, since an output may be missing
		v.b.programs[e.source] = e.program
	}
	return err
}

func checkTypes(source string, env types.Map, want reflect.Kind) error {
	typed, err := expr.Compile(source, expr.Env(env), expr.Optimize(false))
	if err != nil {
		return err
	}
	if got := typed.Node().Type(); want != reflect.Invalid && got != nil && got.Kind() != want && got.Kind() != reflect.Interface {
		return mustGive(want, got.Kind())
	}
	return nil
}

func mustGive(want, got reflect.Kind) error {
	return fmt.Errorf("it must give %s, and gives %s", kindNames[want], cmp.Or(kindNames[got], got.String()))
}

var kindNames = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Slice: "a list", reflect.String: "text", reflect.Map: "an object",
	reflect.Int: "a number", reflect.Float64: "a number", reflect.Invalid: "nothing",
}

// plainly leaves out the drawing of the place that the library adds to its errors.
func plainly(err error) error {
	if placed, ok := errors.AsType[*file.Error](err); ok {
		return errors.New(placed.Message)
	}
	return err
}

func (e *expression) eval(vars variables) (any, error) {
	value, err := expr.Run(e.program, counted(vars))
	if err != nil {
		hint := ""
		if strings.Contains(plainly(err).Error(), "<nil>") {
			hint = `; a value is missing, so write ?. before its fields, and ?? for what stands in its place`
		}
		return nil, e.fault("%.300v%s", plainly(err), hint)
	}
	return withTextKeys(value), nil
}

// required is eval for a place that a missing value would leave blank.
func (e *expression) required(vars variables) (any, error) {
	value, err := e.eval(vars)
	if err == nil && value == nil && !e.standsIn {
		err = e.fault(`it has no value, as after a node that failed or was left out; say what stands in its place with ?? "text"`)
	}
	return value, err
}

func (e *expression) fault(format string, args ...any) error {
	return fmt.Errorf("in %.80q: %s", e.source, fmt.Sprintf(format, args...))
}

func (e *expression) evalTo(want reflect.Kind, vars variables) (reflect.Value, error) {
	value, err := e.eval(vars)
	got := reflect.ValueOf(value)
	if err == nil && got.Kind() != want {
		err = e.fault("%v", mustGive(want, got.Kind()))
	}
	return got, err
}

func (e *expression) holds(vars variables) (bool, error) {
	truth, err := e.evalTo(reflect.Bool, vars)
	return err == nil && truth.Bool(), err
}
