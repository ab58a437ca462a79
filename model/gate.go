package model

import (
	"context"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
)

// Gate admits and counts the attempts of model calls. A run carries one in its
// context; adapters reach it through [BeginAttempt].
type Gate interface {
	// Admit is called before an attempt is sent. It may refuse the attempt, or
	// tighten req.
	Admit(ctx context.Context, req *Request) (Attempt, error)
}

// Attempt is one request on the wire, which a [Gate] has admitted.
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
// that each is counted exactly once however the adapter is wrapped. Outside a
// run and a budget it admits everything.
//
// A [Chat] that does not call BeginAttempt is counted by the usage in its
// response, when an agent calls it.
func BeginAttempt(ctx context.Context, req *Request) (Attempt, error) {
	if guard, ok := ctx.Value(ctxkey.Guard{}).(Gate); ok {
		return guard.Admit(ctx, req)
	}
	if gate, ok := ctx.Value(ctxkey.Gate{}).(Gate); ok {
		return gate.Admit(ctx, req)
	}
	return ungated{}, nil
}

type ungated struct{}

func (ungated) Pause()                              {}
func (ungated) Resume()                             {}
func (ungated) Settle(_ *Response, err error) error { return err }
