package model

import (
	"context"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
)

// Call is one attempt of an [Operation], as the gate needs to know it.
type Call struct {
	// Operation is a name such as "embeddings", for traces.
	Operation string
	Model     string
	// Bound returns the most that the attempt can take, or why that is not known. It is
	// asked only under a cap, and need only answer for what is capped.
	Bound func(ctx context.Context, capped Caps) (Bound, error)
	// Chat is set in place of Bound if the operation is billed as this chat would be. The
	// gate may tighten it, as in [BeginAttempt].
	Chat *Request
	// Job is set if the attempt starts one; see [BuyJob].
	Job *Purchase
}

// Caps says what a budget limits.
type Caps struct{ Cost, Tokens bool }

// Bound is the most that an attempt can take.
type Bound struct {
	Cost   USD
	Tokens int
}

// BeginCall is [BeginAttempt] for an operation. An adapter settles the attempt with a
// response that has only Usage and Outcome. Under a cap, a call with no bound is refused.
func BeginCall(ctx context.Context, call Call) (Attempt, error) {
	req := call.Chat
	if req == nil {
		req = &Request{Model: call.Model}
	}
	return BeginAttempt(context.WithValue(ctx, ctxkey.Call{}, &call), req)
}

// ReplayCall is [Replay] for an operation. A durable run knows the call by the name of
// the operation and the JSON of req, and stores the JSON of its result.
func ReplayCall[Req, Res any](ctx context.Context, operation string, req Req, call func(context.Context) (Res, error)) (res Res, replayed bool, err error) {
	journal, durable := ctx.Value(ctxkey.Journal{}).(journal)
	if !durable {
		res, err = call(ctx)
		return res, false, err
	}
	replayed, err = journal.ReplayCall(ctx, operation, req, &res, func(ctx context.Context) (err error) {
		res, err = call(ctx)
		return err
	})
	return res, replayed, err
}
