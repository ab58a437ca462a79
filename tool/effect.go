package tool

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

// Effects is a set of things that a tool does to the world. Combine them with |.
type Effects uint8

// What a tool can do.
const (
	// Read looks at something, and changes nothing.
	Read Effects = 1 << iota
	// Write changes something. A tool that declares nothing counts as this.
	Write
	// Network reaches beyond the application. It does not imply Write.
	Network
)

// Has reports whether e includes any of other.
func (e Effects) Has(other Effects) bool { return e&other != 0 }

// String returns a list such as "read+network".
func (e Effects) String() string {
	var names []string
	for i, name := range [...]string{"read", "write", "network"} {
		if e.Has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, "+")
}

// Does returns the tool's effects, which are Write if it declares none.
func (s Spec) Does() Effects {
	if s.Effects == 0 {
		return Write
	}
	return s.Effects
}

// Repeatable reports whether making the same call again does no harm.
func (s Spec) Repeatable() bool { return s.Idempotent || !s.Does().Has(Write) }

// Option adds to what a tool of [New] or [Raw] declares.
type Option func(*Spec)

// WithEffects declares all that the tool does.
func WithEffects(effects Effects) Option { return func(s *Spec) { s.Effects = effects } }

// Idempotent declares that making the same call twice does no more than making
// it once.
func Idempotent() Option { return func(s *Spec) { s.Idempotent = true } }

// Touches declares the resources that a call reads or writes. In is the tool's
// argument type. An error goes back to the model, and the tool does not run.
//
// A resource is a name of your own, such as "orders/1042", whose parts nest by
// their slashes. End it with "/**" for all that is below it.
func Touches[In any](resources func(ctx context.Context, in In) ([]string, error)) Option {
	return func(s *Spec) { s.Resources = typed(s, resources) }
}

// Keyed gives the tool a business key, such as the number of the order to refund. Of
// all its calls with one key only the first takes effect, and the others get that
// one's result, whatever their other arguments. A call that returns an error of its
// own leaves the key free. Keys hold across all the runs of a store, and without a
// store within one run. In is the tool's argument type.
func Keyed[In any](key func(in In) string) Option {
	return func(s *Spec) {
		s.Key = typed(s, func(_ context.Context, in In) (string, error) { return key(in), nil })
	}
}

// typed returns fn as a function of a call whose arguments are an In.
func typed[In, Out any](s *Spec, fn func(context.Context, In) (Out, error)) func(context.Context, Call) (Out, error) {
	s.inputs = append(s.inputs, reflect.TypeFor[In]())
	schema := s.Parameters
	return func(ctx context.Context, call Call) (none Out, err error) {
		in := new(In)
		if schema == nil {
			err = json.Unmarshal([]byte(call.Arguments), in)
		} else if call, err = schema.Check(call); err == nil {
			in = call.checked.input.(*In)
		}
		if err != nil {
			return none, err
		}
		return fn(ctx, *in)
	}
}

// IdempotencyKey returns, within a tool, a key to pass on to a service that takes one.
// It stays the same when a durable run makes the call again after a crash. A node that
// is retried makes new calls with new keys, unless the tool is [Keyed]. Outside a run it
// is empty.
func IdempotencyKey(ctx context.Context) string {
	scope := engine.From(ctx).Tool()
	if scope == nil {
		return ""
	}
	if keyed, ok := ctx.Value(ctxkey.Idempotency{}).(ctxkey.Keyed); ok && keyed.Scope == context.Context(scope) {
		return keyed.Key
	}
	return engine.Shared(scope, scope, run.NewID)
}
