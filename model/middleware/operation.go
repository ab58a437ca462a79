package middleware

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/agentmesh/agentmesh/model"
)

// Operation returns op within layers, the first being the outermost. The result is
// [model.Streaming] or [model.Capable] exactly if op is.
//
// If its result is [model.Billed], each call of op is counted and journaled, whatever its
// make. Under a cap, one of another make is refused unless it is [Metered].
func Operation[Req, Res any](op model.Operation[Req, Res], layers ...Layer) (model.Operation[Req, Res], error) {
	return wrapOperation(op, unmetered[Req](), layers)
}

// Metered lets an operation of another make work under a cap. Before each call, the gate
// reserves what bound returns: the most that this request can take. Name is such as
// "embeddings". It stands in traces and in the journal, so keep it across releases.
func Metered[Req, Res any](op model.Operation[Req, Res], name string, bound func(context.Context, Req) (model.Bound, error)) (model.Operation[Req, Res], error) {
	switch {
	case !isBilled[Res]():
		return nil, fmt.Errorf("middleware: %s has no usage to meter; embed a model.Receipt in it", reflect.TypeFor[Res]())
	case name == "" || bound == nil:
		return nil, errors.New("middleware: Metered needs a name and a bound")
	}
	return wrapOperation(op, meter[Req]{name, bound}, nil)
}

func wrapOperation[Req, Res any](op model.Operation[Req, Res], m meter[Req], layers []Layer) (model.Operation[Req, Res], error) {
	s := &stack[Req, Res, model.Piece[Res]]{client: op, form: pieces[Res]{}, plain: true, gated: isBilled[Res]()}
	_, s.streams = op.(model.Streaming[Req, Res])
	h, err := s.build(layers, func() handler[Req, Res, model.Piece[Res]] { return callOperation(op, m, s.strict) })
	if err != nil {
		return nil, err
	}
	if s.gated && s.branches {
		h = recorded(h, func(ctx context.Context, req Req, call func(context.Context) (Res, error)) (Res, bool, error) {
			return model.ReplayCall(ctx, m.operation, req, call)
		})
	}
	if s.gated {
		h = billed(h)
	}

	w, stream := wrappedOperation[Req, Res]{op, h}, streamer[Req, model.Piece[Res]](h.stream(s.form))
	switch can, capable := op.(model.Capable); {
	case s.streams && capable:
		return &struct {
			wrappedOperation[Req, Res]
			model.Streaming[Req, Res]
			model.Capable
		}{w, stream, can}, nil
	case s.streams:
		return &struct {
			wrappedOperation[Req, Res]
			model.Streaming[Req, Res]
		}{w, stream}, nil
	case capable:
		return &struct {
			wrappedOperation[Req, Res]
			model.Capable
		}{w, can}, nil
	}
	return w, nil
}

type wrappedOperation[Req, Res any] struct {
	inner model.Operation[Req, Res] // for privacyOf
	call  handler[Req, Res, model.Piece[Res]]
}

func (w wrappedOperation[Req, Res]) Do(ctx context.Context, req Req) (Res, error) {
	return w.call(ctx, req, nil)
}

// ReportsAttempts is as for a chat.
func (wrappedOperation[Req, Res]) ReportsAttempts() {}

// Func returns a function of your own within layers. Its calls pass no gate.
func Func[Req, Res any](f func(context.Context, Req) (Res, error), layers ...Layer) (model.Func[Req, Res], error) {
	s := &stack[Req, Res, model.Piece[Res]]{client: f, plain: true}
	h, err := s.build(layers, func() handler[Req, Res, model.Piece[Res]] {
		return func(ctx context.Context, req Req, _ func(model.Piece[Res]) bool) (Res, error) { return f(ctx, req) }
	})
	if err != nil {
		return nil, err
	}
	return h.do, nil
}

// Seq returns a stream of your own within layers. Its first error ends it, and it passes
// no gate.
func Seq[Req, E any](f StreamFunc[Req, E], layers ...Layer) (StreamFunc[Req, E], error) {
	s := &stack[Req, E, E]{client: f, form: elements[E]{}, streams: true}
	h, err := s.build(layers, func() handler[Req, E, E] {
		return func(ctx context.Context, req Req, show func(E) bool) (E, error) {
			return drain(ctx, s.form, f(ctx, req), show, false)
		}
	})
	if err != nil {
		return nil, err
	}
	return h.stream(s.form), nil
}
