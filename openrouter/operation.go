package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
)

// endpoint is a paid operation of the service that is no chat. Whatever is common to
// them is here: the journal, the retries, the gate and the bill.
type endpoint[Req, Res any] struct {
	*Client
	name string // as in model.Call
	// prepare checks a request before anything is paid, and returns how to make it.
	prepare func(ctx context.Context, req Req) (*order[Res], error)
	receipt func(*Res) *model.Receipt
}

// order is a request that is ready to be sent, as often as it takes.
type order[Res any] struct {
	model string
	// bound is asked before each attempt under a cap. It may tighten what exchange sends.
	bound func(context.Context, model.Caps) (model.Bound, error)
	// chat stands in for bound, if the operation is billed as this chat would be.
	chat *model.Request
	// exchange makes one attempt. It fills in t.result as far as it gets, with the usage
	// of this attempt alone.
	exchange func(ctx context.Context, t *trip[Res]) error
}

// trip is one attempt of an order.
type trip[Res any] struct {
	result Res
	// sent says that the service may have begun work. If the result then has no usage,
	// the attempt counts as a call of unknown cost, unless free says that it is not billed.
	sent, free bool
	generation string // as the reply's header names it

	chat      *model.Request // that of the order, as the gate has tightened it
	attempt   model.Attempt
	listener  func(model.Piece[Res]) bool // nil unless the call is streamed
	delivered bool
}

// post sends the attempt's request. The caller must close the reply.
func (t *trip[Res]) post(ctx context.Context, c *Client, target string, payload body, stream bool) (*reply, error) {
	t.sent = true
	r, err := c.send(ctx, http.MethodPost, target, payload, stream)
	if e, typed := errors.AsType[*model.Error](err); typed && !lost(e) {
		t.free = true
	} else if err == nil {
		t.generation = r.header.Get("X-Generation-Id")
	}
	return r, err
}

// show hands a provisional piece to the caller, after which nothing is retried.
func (t *trip[Res]) show(piece model.Piece[Res]) error {
	if t.listener == nil {
		return nil
	}
	t.delivered = true
	t.attempt.Pause()
	defer t.attempt.Resume()
	if !t.listener(piece) {
		return errAbandoned
	}
	return nil
}

// ReportsAttempts marks the endpoint as one that passes each attempt through the gate.
func (endpoint[Req, Res]) ReportsAttempts() {}

func (e endpoint[Req, Res]) Do(ctx context.Context, req Req) (Res, error) { return e.do(ctx, req, nil) }

// stream is for the endpoints that are model.Streaming. A replayed call has only its result.
func (e endpoint[Req, Res]) stream(ctx context.Context, req Req) iter.Seq2[model.Piece[Res], error] {
	return func(yield func(model.Piece[Res], error) bool) {
		listening := true
		res, err := e.do(ctx, req, func(piece model.Piece[Res]) bool {
			listening = yield(piece, nil)
			return listening
		})
		if listening {
			yield(model.Piece[Res]{Result: &res}, err)
		}
	}
}

func (e endpoint[Req, Res]) do(ctx context.Context, req Req, listener func(model.Piece[Res]) bool) (Res, error) {
	res, _, err := model.ReplayCall(ctx, e.name, req, func(ctx context.Context) (none Res, _ error) {
		o, err := e.prepare(ctx, req)
		if err != nil {
			return none, e.redact(err)
		}
		var last *trip[Res]
		var spent model.Usage
		err = e.cfg.Retry.start().do(ctx, func() (final bool, err error) {
			last = &trip[Res]{listener: listener}
			err = e.attempt(ctx, o, last)
			spent = spent.Add(e.receipt(&last.result).Usage)
			return last.delivered, err
		})
		e.receipt(&last.result).Usage = spent
		return last.result, err
	})
	return res, err
}

func (e endpoint[Req, Res]) attempt(ctx context.Context, o *order[Res], t *trip[Res]) (err error) {
	if o.chat != nil {
		t.chat = new(*o.chat)
	}
	call := model.Call{Operation: e.name, Model: o.model, Bound: o.bound, Chat: t.chat}
	if t.attempt, err = model.BeginCall(catalog.NewContext(ctx, e.prices), call); err != nil {
		return err
	}
	// Deferred, because a listener that panics has been billed too.
	defer func() {
		r := e.receipt(&t.result)
		r.ID, r.Model = cmp.Or(r.ID, t.generation), cmp.Or(r.Model, o.model)
		if failed, ok := errors.AsType[*model.Error](err); ok {
			failed.GenerationID = cmp.Or(failed.GenerationID, r.ID)
		}
		if r.Usage.ModelCalls == 0 && t.free {
			r.Usage = model.Usage{ModelCalls: 1, Cost: free}
		} else if r.Usage.ModelCalls == 0 && t.sent {
			r.Usage = (*wireUsage)(nil).typed()
		}
		err = t.attempt.Settle(&model.Response{Usage: r.Usage, Outcome: r.Outcome}, err)
	}()
	if err := ctxerr.Of(ctx); err != nil {
		return fmt.Errorf("%s: %w", service, err)
	}
	err = errAbandoned // stands if the listener panics
	err = o.exchange(ctx, t)
	return e.redact(err)
}
