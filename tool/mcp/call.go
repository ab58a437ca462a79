package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/tool"
)

// fate is what is known of a call that has failed.
type fate int

const (
	unknown fate = iota
	// refused is by the server's own word, and undelivered for want of a live session.
	refused
	undelivered
)

// answered reports whether err is the server's answer to the call. The SDKs have codes for the
// failures of a transport, which may wrap the answer to some other request.
func answered(err error) bool {
	const timedOut, notCarried = -32001, -32005
	_, coded := errors.AsType[*jsonrpc.Error](err)
	return coded && !errors.Is(err, &jsonrpc.Error{Code: timedOut}) && !errors.Is(err, &jsonrpc.Error{Code: notCarried})
}

func (s *session) fateOf(ctx context.Context, d *remote.Delivery, err error) fate {
	switch status := d.Status.Load(); {
	case !d.Sent.Load():
		return undelivered
	case ctx.Err() != nil || d.Unsure():
		return unknown
	// The specification has 404 for a session that is gone, and the reference server 400.
	case s.ID() != "" && (status == http.StatusNotFound || status == http.StatusBadRequest):
		s.stale.Store(true)
		return undelivered
	case d.Declined(), answered(err):
		return refused
	}
	return unknown
}

// call sends a call again only if it is certain not to have arrived.
func (c *Client) call(ctx context.Context, name string, arguments json.RawMessage, repeatable bool) (tool.Result, error) {
	params := &sdk.CallToolParams{Name: name, Arguments: arguments}
	answer, end, err := c.try(ctx, params)
	if err != nil && end == undelivered && ctx.Err() == nil {
		answer, end, err = c.try(ctx, params)
	}
	switch {
	case err == nil:
		return c.result(answer)
	case end == unknown && !repeatable:
		return tool.Result{}, fmt.Errorf("%w: %w", tool.ErrOutcomeUnknown, c.failure(ctx, err))
	}
	return tool.Result{}, c.failure(ctx, err)
}

func (c *Client) try(ctx context.Context, params *sdk.CallToolParams) (*sdk.CallToolResult, fate, error) {
	// A restart has time of its own, or a server that starts slowly would never be back.
	waiting, stop := within(ctx, 2*c.cfg.StartTimeout)
	s, err := c.session(waiting)
	if stop(); err != nil {
		return nil, refused, err
	}
	ctx, stop = within(ctx, c.cfg.Timeout)
	defer stop()
	s.calls.Add(1)
	defer s.calls.Add(-1)
	ctx, d := remote.Track(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The SDK waits for every call before it closes.
	defer context.AfterFunc(c.life, func() { cancel(errClosed) })()

	answer, err := s.CallTool(ctx, params)
	if err == nil {
		s.unanswered.Store(0)
		return answer, unknown, nil
	}
	end := s.fateOf(ctx, d, err)
	if _, silent := errors.AsType[silenceError](context.Cause(ctx)); silent {
		s.unanswered.Add(1)
		if end == undelivered {
			return nil, refused, s.explain(ctx, err) // its time is up
		}
	} else if end == undelivered && ctx.Err() == nil && (s.child != nil || errors.Is(err, sdk.ErrConnectionClosed)) {
		s.stale.Store(true)
	}
	if end == refused {
		return nil, end, err
	}
	return nil, end, s.explain(ctx, err)
}
