package middleware

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/streamed"
	"github.com/agentmesh/agentmesh/model"
)

// form is how one kind of stream carries its result.
type form[Res, E any] interface {
	// read hands the provisional elements to show, and returns the result. If it is strict,
	// a stream that is out of order is an error.
	read(stream iter.Seq2[E, error], show func(E) bool, strict bool) (Res, error)
	// last returns the element that ends a stream, if it needs one.
	last(res Res, err error, shown bool) (E, bool)
}

var errAbandoned = fmt.Errorf("middleware: the caller left the stream: %w", context.Canceled)

// stream turns the handler into the stream that a caller ranges over.
func (h handler[Req, Res, E]) stream(f form[Res, E]) StreamFunc[Req, E] {
	return func(ctx context.Context, req Req) iter.Seq2[E, error] {
		return func(yield func(E, error) bool) {
			shown, listening := false, true
			res, err := h(ctx, req, func(e E) bool {
				shown, listening = true, listening && yield(e, nil)
				return listening
			})
			if e, needed := f.last(res, err, shown); needed && listening {
				yield(e, err)
			}
		}
	}
}

// drain is the way back, from a stream to a handler. It ends a stream that ignores ctx.
func drain[Res, E any](ctx context.Context, f form[Res, E], stream iter.Seq2[E, error], show func(E) bool, strict bool) (Res, error) {
	res, err := f.read(stream, func(e E) bool { return (show == nil || show(e)) && ctx.Err() == nil }, strict)
	if err == errAbandoned { //nolint:errorlint // only that of read, and no other that wraps it
		err = cmp.Or(ctxerr.Of(ctx), err)
	}
	return res, err
}

// deltas is the form of a chat's stream.
type deltas struct{}

func (deltas) read(stream iter.Seq2[model.Delta, error], show func(model.Delta) bool, strict bool) (_ model.Response, err error) {
	var answer model.Collector
	var order chatOrder
	shown := false
	for d, failed := range stream {
		if strict {
			if err = order.next(d); err != nil {
				break
			}
		}
		answer.Add(d)
		ended := d.End != nil
		// What comes only with the error is kept back, so that the call can still be repeated.
		if d.End = nil; hasContent(d) && (failed == nil || shown) {
			if shown = true; !show(d) && !ended {
				err = errAbandoned
			}
		}
		if err = cmp.Or(failed, err); err != nil {
			break
		}
	}
	if strict && err == nil {
		err = order.end()
	}
	return answer.Response(), err
}

func hasContent(d model.Delta) bool {
	return d.Text != "" || d.Reasoning != "" || d.Audio != nil || len(d.Parts) > 0
}

func (deltas) last(resp model.Response, _ error, shown bool) (model.Delta, bool) {
	end := &model.Receipt{Outcome: resp.Outcome, Usage: resp.Usage}
	if shown {
		return model.Delta{End: end}, true
	}
	d := streamed.Shown(resp.Message)
	d.Parts, d.End = append(d.Parts, streamed.Rest(resp.Message)...), end
	return d, true
}

// pieces is the form of an operation's stream.
type pieces[Res any] struct{}

func (pieces[Res]) read(stream iter.Seq2[model.Piece[Res], error], show func(model.Piece[Res]) bool, strict bool) (res Res, _ error) {
	var order pieceOrder[Res]
	shown, ended := false, false
	for p, failed := range stream {
		if strict {
			if err := order.next(p, failed); err != nil {
				return res, err
			}
		}
		if p.Result != nil {
			res, ended, p.Result = *p.Result, true, nil
		}
		if provisional(p) && (failed == nil || shown) {
			if shown = true; !show(p) && !ended {
				return res, cmp.Or(failed, errAbandoned)
			}
		}
		if failed != nil || ended && !strict {
			return res, failed
		}
	}
	return res, need(ended, model.ErrNoResult)
}

func provisional[Res any](p model.Piece[Res]) bool {
	return p.Text != "" || len(p.Chunk) > 0 || p.Preview != nil || p.Whole
}

func (pieces[Res]) last(res Res, _ error, _ bool) (model.Piece[Res], bool) {
	return model.Piece[Res]{Result: &res}, true
}

// elements is the form of an application's stream. It has no result, and so that place
// carries the element that came beside an error.
type elements[E any] struct{}

func (elements[E]) read(stream iter.Seq2[E, error], show func(E) bool, _ bool) (none E, _ error) {
	for e, err := range stream {
		if err != nil {
			return e, err
		}
		if !show(e) {
			return none, errAbandoned
		}
	}
	return none, nil
}

func (elements[E]) last(e E, err error, _ bool) (E, bool) { return e, err != nil }
