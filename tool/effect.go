package tool

import (
	"context"
	"reflect"
	"strings"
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
	return func(s *Spec) {
		schema := s.Parameters
		s.input = reflect.TypeFor[In]()
		s.Resources = func(ctx context.Context, call Call) ([]string, error) {
			call, err := schema.Check(call)
			if err != nil {
				return nil, err
			}
			return resources(ctx, *call.checked.input.(*In))
		}
	}
}
