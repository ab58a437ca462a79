package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/streamed"
	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

var errAbandoned = fmt.Errorf("%s: the caller left the stream: %w", service, context.Canceled)

// ReportsAttempts marks the client as one that passes each of its attempts
// through [model.BeginAttempt].
func (*Client) ReportsAttempts() {}

// Complete returns the whole answer to req.
func (c *Client) Complete(ctx context.Context, req model.Request) (resp model.Response, err error) {
	resp, _, err = model.Replay(ctx, &req, c.call(&req, nil))
	return resp, err
}

// Stream yields text, reasoning, sound and pictures as they come. The last delta has the other
// parts, the outcome and the usage.
func (c *Client) Stream(ctx context.Context, req model.Request) iter.Seq2[model.Delta, error] {
	return func(yield func(model.Delta, error) bool) {
		listening := true
		listener := func(d model.Delta) bool {
			listening = yield(d, nil)
			return listening
		}
		resp, replayed, err := model.Replay(ctx, &req, c.call(&req, listener))
		if replayed {
			listener(streamed.Shown(resp.Message))
		}
		if listening {
			yield(lastDelta(&resp), err)
		}
	}
}

// lastDelta returns what of resp has not been streamed.
func lastDelta(resp *model.Response) model.Delta {
	return model.Delta{Parts: streamed.Rest(resp.Message), End: &model.Receipt{Outcome: resp.Outcome, Usage: resp.Usage}}
}

// call makes attempts until one succeeds or the retry policy gives up. It streams
// if it has a listener.
func (c *Client) call(req *model.Request, listener func(model.Delta) bool) func(context.Context) (model.Response, error) {
	return func(ctx context.Context) (model.Response, error) {
		if err := c.preflight(ctx, req); err != nil {
			return model.Response{}, err
		}
		var last *model.Response
		var spent model.Usage
		err := c.cfg.Retry.start().do(ctx, func() (final bool, err error) {
			a := &answer{listener: listener}
			last, err = c.attempt(ctx, req, a)
			spent = spent.Add(last.Usage)
			return a.delivered, err
		})
		last.Usage = spent
		return *last, err
	}
}

// withDefaults returns a copy, which the gate may tighten.
func (c *Client) withDefaults(asked *model.Request) *model.Request {
	req := new(*asked)
	req.Model = cmp.Or(req.Model, c.cfg.DefaultModel)
	req.Routing = c.cfg.Routing.Merge(req.Routing)
	if c.cfg.OmitSessionID {
		req.SessionID = ""
	}
	return req
}

// attempt takes one request through the gate and over the wire.
func (c *Client) attempt(ctx context.Context, asked *model.Request, a *answer) (resp *model.Response, err error) {
	req, resp := c.withDefaults(asked), new(model.Response)
	admitted, err := model.BeginAttempt(catalog.NewContext(ctx, c.prices), req)
	if err != nil {
		return resp, err
	}
	a.attempt = admitted
	// Deferred, because a listener that panics has been billed too.
	defer func() {
		a.fill(resp, err)
		err = admitted.Settle(resp, err)
	}()
	err = errAbandoned // stands if the listener panics
	err = c.exchange(ctx, req, a)
	if e, ok := errors.AsType[*model.Error](err); ok {
		e.GenerationID = cmp.Or(e.GenerationID, a.outcome.ID)
		e.Provider = cmp.Or(e.Provider, a.outcome.Provider)
	}
	return resp, c.redact(err)
}

func (c *Client) exchange(ctx context.Context, req *model.Request, a *answer) error {
	if err := ctxerr.Of(ctx); err != nil {
		return fmt.Errorf("%s: %w", service, err)
	}
	if err := c.checkHonoured(req); err != nil {
		return err
	}
	// The service sends sound only in a stream, and heals only an answer that is whole.
	stream := speaks(req) || a.listener != nil && !heals(req)
	payload, err := encodeRequest(ctx, req, stream)
	if err != nil {
		return unsendable(ctx, err)
	}
	a.sent, a.sound.format = true, spokenFormat(req)
	r, err := c.send(ctx, http.MethodPost, c.chatURL, payload, stream)
	if err != nil {
		e, typed := errors.AsType[*model.Error](err)
		a.unbilled = typed && !lost(e)
		return err
	}
	defer r.close()

	a.outcome.ID = r.header.Get("X-Generation-Id")
	if r.isEventStream() {
		err = readEvents(r, a)
	} else {
		err = readWhole(r, a)
	}
	return cmp.Or(err, a.check())
}

// unsendable is the error of a request that could not be encoded, which may be an opener's.
func unsendable(ctx context.Context, err error) error {
	if ended := ctxerr.Of(ctx); ended != nil {
		return fmt.Errorf("%s: %w", service, ended)
	}
	e := failure(model.ErrInvalidRequest, "%v", err)
	e.Err = err
	return e
}

func readWhole(r *reply, a *answer) error {
	buffer := borrowBuffer()
	defer returnBuffer(buffer)
	text, err := r.readAll(buffer)
	if err != nil {
		return err
	}
	var whole completion
	if err := wirejson.Unmarshal(text, &whole); err != nil {
		// Rarely, the real completion is nested where the provider's name belongs.
		var outer struct {
			Provider *completion `json:"provider"`
		}
		if wirejson.Unmarshal(text, &outer) != nil || outer.Provider == nil || len(outer.Provider.Choices) == 0 {
			return malformed(err, string(text))
		}
		whole = *outer.Provider
	}
	return a.add(&whole, false)
}

func readEvents(r *reply, a *answer) error {
	var chunk completion
	var failed error
	err := readData(r, r, func(data string) error {
		chunk.reset()
		if err := wirejson.UnmarshalString(data, &chunk); err != nil {
			return malformed(err, data)
		}
		if failed != nil {
			a.addUsage(chunk.Usage)
			return nil
		}
		r.progress()
		switch failed = a.add(&chunk, true); {
		case errors.Is(failed, errAbandoned):
			return failed
		case failed != nil:
			// What the failed answer cost may be just behind its error.
			r.patience = drainTimeout
		}
		return nil
	})
	return cmp.Or(failed, err)
}

// readData hands each event of a stream to take, up to its end marker or until take fails.
func readData(r *reply, from io.Reader, take func(data string) error) error {
	for data, err := range events(from, r.cfg.MaxResponseBytes) {
		switch {
		case err != nil:
			return r.explain(err, model.ErrTruncated)
		case data == "[DONE]":
			r.drain()
			return nil
		case data != "":
			if err := take(data); err != nil {
				return err
			}
		}
	}
	return failure(model.ErrTruncated, "the stream ended before its end marker")
}
