package model

import (
	"context"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
)

// gate is internal/admission's Gate, which this package cannot import.
type gate interface {
	Admit(ctx context.Context, req *Request) (Attempt, error)
}

// Attempt is one request on the wire, which [BeginAttempt] has admitted.
type Attempt interface {
	// Settle must be called once, however the attempt ends, with what this
	// attempt alone produced and spent. The caller passes on the error that
	// Settle returns in place of err.
	Settle(resp *Response, err error) error
	// Pause and Resume go around each time that a stream hands a delta to its
	// caller. A budget must know: if the caller then waits for room in it, this
	// attempt will never make that room.
	Pause()
	Resume()
}

// BeginAttempt passes one attempt through the gate of the run that ctx belongs
// to. An adapter calls it for each request that it sends, retries included, so
// that each is counted exactly once however the adapter is wrapped. The gate
// may refuse the attempt, or tighten req. Outside a run and a budget it admits everything.
//
// A [Chat] that does not call BeginAttempt is counted by the usage in its
// response, when an agent calls it.
func BeginAttempt(ctx context.Context, req *Request) (Attempt, error) {
	attempt, err := admit(ctx, req)
	if journal, ok := ctx.Value(ctxkey.Journal{}).(journal); ok && err == nil {
		return journal.Intend(ctx, req, attempt)
	}
	return attempt, err
}

func admit(ctx context.Context, req *Request) (Attempt, error) {
	if guard, ok := ctx.Value(ctxkey.Guard{}).(gate); ok {
		return guard.Admit(ctx, req)
	}
	if run, ok := ctx.Value(ctxkey.Gate{}).(gate); ok {
		return run.Admit(ctx, req)
	}
	return ungated{}, nil
}

// journal is the record of a durable run.
type journal interface {
	Replay(ctx context.Context, req *Request, call func(context.Context) (Response, error)) (Response, bool, error)
	ReplayCall(ctx context.Context, operation string, req, result any, call func(context.Context) error) (bool, error)
	Intend(ctx context.Context, req *Request, admitted Attempt) (Attempt, error)
}

// Replay goes around the whole of a call, with all its attempts, so that a durable
// run pays for it once. If the run has made the call before, Replay returns what
// came of it. Otherwise it runs call and records that.
func Replay(ctx context.Context, req *Request, call func(context.Context) (Response, error)) (resp Response, replayed bool, err error) {
	if journal, ok := ctx.Value(ctxkey.Journal{}).(journal); ok {
		return journal.Replay(ctx, req, call)
	}
	resp, err = call(ctx)
	return resp, false, err
}

type ungated struct{}

func (ungated) Pause()                              {}
func (ungated) Resume()                             {}
func (ungated) Settle(_ *Response, err error) error { return err }
