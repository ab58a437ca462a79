package middleware

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// handler is a call, plain or streamed, so that a layer is written once for both. If show
// is not nil, it gets the provisional elements, until it returns false.
type handler[Req, Res, E any] func(ctx context.Context, req Req, show func(E) bool) (Res, error)

func (h handler[Req, Res, E]) do(ctx context.Context, req Req) (Res, error) { return h(ctx, req, nil) }

// stack is what the layers need to know of the client that they are put around.
type stack[Req, Res, E any] struct {
	client any
	form   form[Res, E]
	// plain and streams say which calls the client takes.
	plain, streams bool
	// gated says that its calls pass the gate, where the usage can then be read.
	gated bool
	role  role

	// strict is set while the layers within [Ordered] are built.
	strict bool
	// branches is set once a layer has been built that may make several calls.
	branches bool
}

// role tells the two calls of a job from others.
type role uint8

const (
	starting role = iota + 1
	polling
)

// build returns the layers around the handler that source makes.
func (s *stack[Req, Res, E]) build(layers []Layer, source func() handler[Req, Res, E]) (handler[Req, Res, E], error) {
	if v := reflect.ValueOf(s.client); isNil(v) {
		return nil, errors.New("middleware: there is nothing to wrap: the client or function is nil")
	}
	ordered := slices.IndexFunc(layers, isOrdered)
	s.strict = ordered >= 0
	h := source()
	for i, l := range slices.Backward(layers) {
		if l == nil {
			return nil, fmt.Errorf("middleware: layer %d is nil", i+1)
		}
		s.strict = ordered >= 0 && ordered <= i
		var err error
		if h, err = s.apply(l, h); err != nil {
			return nil, fmt.Errorf("middleware: layer %d (%s): %w", i+1, l.name(), err)
		}
	}
	return h, nil
}

var (
	errCannotStream = errors.New("it is for streams, and the client cannot stream")
	errOnlyStreams  = errors.New("it needs a whole result, and this is only a stream")
)

// apply stands in for the generic methods that an interface cannot have.
func (s *stack[Req, Res, E]) apply(l Layer, next handler[Req, Res, E]) (handler[Req, Res, E], error) {
	switch l := l.(type) {
	case misfit:
		return nil, l.why
	case aroundLayer:
		return around(l, next), nil
	case observer:
		return observe(l, next), nil
	case retryLayer:
		s.branches = true
		return retrying(l, s, next), nil
	case preflightLayer:
		return preflight(s.client, next)
	case orderLayer:
		return next, s.canOrder()
	case outcomesLayer:
		checked, err := outcomes[Req, Res](l)
		return check(checked, next), err
	case checkLayer[Req, Res]:
		return check(l, next), nil
	case failoverLayer[Req, Res, E]:
		s.branches = true
		return failover(l, s, next)
	case bestOfLayer[Req, Res]:
		if s.branches = true; s.gated {
			return billed(bestOf(l, s, next)), s.canChoose()
		}
		return bestOf(l, s, next), s.canChoose()
	case plainLayer[Req, Res]:
		return s.open(plain(l, s.marked(next))), need(s.plain, errOnlyStreams)
	case streamLayer[Req, E]:
		return s.open(stream(l, s, s.marked(next))), need(s.streams, errCannotStream)
	case bothLayer:
		if l.plain == nil || l.stream == nil {
			return nil, errors.New("one of its layers is nil")
		}
		plain, first := s.apply(l.plain, next)
		stream, second := s.apply(l.stream, next)
		return both(plain, stream), errors.Join(first, second, need(s.streams, errCannotStream))
	}
	switch {
	case !s.plain:
		return nil, fmt.Errorf("it does not fit a stream of %s", signature[Req, E]())
	case !s.streams:
		return nil, fmt.Errorf("it does not fit a call of %s, which cannot stream", signature[Req, Res]())
	}
	return nil, fmt.Errorf("it does not fit a call of %s, which streams %s", signature[Req, Res](), reflect.TypeFor[E]())
}

// open is for a layer with the user's code in it, which may call anything or nothing.
func (s *stack[Req, Res, E]) open(h handler[Req, Res, E]) handler[Req, Res, E] {
	if s.branches = true; s.gated {
		return billed(tallied(h))
	}
	return h
}

// canChoose says whether a layer may pick among several results.
func (s *stack[Req, Res, E]) canChoose() error {
	if s.role != 0 {
		return errors.New("it cannot serve a job, which is bought once and belongs to the client that started it")
	}
	return need(s.plain, errOnlyStreams)
}

func need(met bool, otherwise error) error {
	if met {
		return nil
	}
	return otherwise
}

func signature[From, To any]() string {
	return fmt.Sprintf("%s to %s", reflect.TypeFor[From](), reflect.TypeFor[To]())
}

func isNil(v reflect.Value) bool {
	return !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil()
}
