package journal

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/model"
)

// Conversation makes the digests of requests whose messages only ever grow, reading
// each message once. The zero value is ready to use.
type Conversation struct {
	messages Hasher
	count    int
}

// Digest covers all that the caller asks for, and not the session id.
func (c *Conversation) Digest(req model.Request) (Digest, error) {
	for _, m := range req.Messages[c.count:] {
		c.messages.Add(m)
	}
	c.count = len(req.Messages)
	req.Messages, req.SessionID = nil, ""
	return digestOfRequest(c.messages.err, c.messages.Sum(), req)
}

// digestOfRequest is [DigestOf] for a paid call. Were one to go ahead whose opener has
// failed here, a resumed run would not know it again.
func digestOfRequest(earlier error, values ...any) (Digest, error) {
	h := Hasher{err: earlier}
	if h.Add(values); h.err != nil {
		return Digest{}, &model.Error{Kind: model.ErrInvalidRequest, Message: "it cannot be journaled: " + h.err.Error(), Err: h.err}
	}
	return h.Sum(), nil
}

type digestKey struct{}

type digested struct {
	req    *model.Request
	digest Digest
	err    error
}

// Identify returns the context in which req, as it is sent, stands in the journal for
// the same request with these tools.
func (c *Conversation) Identify(ctx context.Context, req *model.Request, tools []model.ToolSpec) context.Context {
	logical := *req
	logical.Tools = tools
	digest, err := c.Digest(logical)
	return context.WithValue(ctx, digestKey{}, digested{req, digest, err})
}

// once answers a paid call from the journal, or else makes and records it. call fills
// in the value that result points at.
func (s *Slot) once(ctx context.Context, what string, request Digest, result any, call func(context.Context) error) (replayed bool, err error) {
	if s, err = s.Call(ctx, what, request); err != nil {
		return false, err
	}
	s.isModel = what == chatCall
	if recorded, err := s.Result(ctx); err != nil {
		return false, err
	} else if recorded != nil {
		return true, cmp.Or(decodeInto(&Entry{Data: recorded.Value, Slot: s}, result), recorded.Err.Err())
	}
	if err := Proceed(ctx); err != nil {
		return false, err
	}
	err = call(s.Within(ctx))
	if !Final(ctx, err) {
		s.Yield()
		return false, err
	}
	if awaitsJob(err) {
		return false, err
	}
	value, unfit := json.Marshal(result)
	if unfit != nil {
		return false, cmp.Or(err, unfit)
	}
	return false, cmp.Or(s.Commit(KindResult, Outcome{Value: value, Err: ErrorOf(err)}), err)
}

const chatCall = "model"

func (s *Slot) complete(ctx context.Context, request Digest, call func(context.Context) (model.Response, error)) (resp model.Response, replayed bool, err error) {
	replayed, err = s.once(ctx, chatCall, request, &resp, func(ctx context.Context) (err error) {
		resp, err = call(ctx)
		return err
	})
	return resp, replayed, err
}

// ReplayCall is the slot in its role for [model.ReplayCall].
func (s *Slot) ReplayCall(ctx context.Context, operation string, req, result any, call func(context.Context) error) (bool, error) {
	digest, err := digestOfRequest(nil, req)
	if err != nil {
		return false, err
	}
	return s.once(ctx, "call "+operation, digest, result, call)
}

// Replay is the slot in its role for [model.Replay].
func (s *Slot) Replay(ctx context.Context, req *model.Request, call func(context.Context) (model.Response, error)) (model.Response, bool, error) {
	// Whoever called the client has this call on record already.
	if s.isModel {
		resp, err := call(ctx)
		return resp, false, err
	}
	known, _ := ctx.Value(digestKey{}).(digested)
	if known.req != req {
		known.digest, known.err = new(Conversation).Digest(*req)
	}
	if known.err != nil {
		return model.Response{}, false, known.err
	}
	return s.complete(ctx, known.digest, call)
}

// reserver is an attempt that a budget has admitted.
type reserver interface{ Reserved() Amount }

// Intend records an attempt that the gate has admitted, before it is sent.
func (s *Slot) Intend(ctx context.Context, req *model.Request, admitted model.Attempt) (model.Attempt, error) {
	return s.intend(ctx, req, admitted, false)
}

// IntendWhole is Intend for a call that is admitted as one attempt. If the chat is
// known to report its own, only what is left over is recorded, afterwards.
func (s *Slot) IntendWhole(ctx context.Context, req *model.Request, admitted model.Attempt, reports bool) (model.Attempt, error) {
	if reports {
		return &attempt{Attempt: admitted, slot: s, charge: s.newCharge(ctx, req), quiet: true}, nil
	}
	return s.intend(ctx, req, admitted, true)
}

func (s *Slot) intend(ctx context.Context, req *model.Request, admitted model.Attempt, whole bool) (model.Attempt, error) {
	charge := s.newCharge(ctx, req)
	if r, ok := admitted.(reserver); ok {
		charge.Reserved = r.Reserved()
	}
	charge.Whole = whole
	if job := jobs.Of(ctx, req); job != nil {
		charge.Hold, charge.Request, charge.Calls = job.Hold, s.request, job.Calls
	}
	if err := s.Commit(KindAttempt, charge); err != nil {
		return nil, admitted.Settle(&model.Response{}, err)
	}
	return &attempt{Attempt: admitted, slot: s, charge: charge}, nil
}

func (s *Slot) newCharge(ctx context.Context, req *model.Request) Charge {
	charge := Charge{Model: req.Model}
	if agents := engine.From(ctx).Agents(); len(agents) > 0 {
		charge.Agent = agents[len(agents)-1]
	}
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	s.attempts++
	charge.Number = s.attempts
	return charge
}

type attempt struct {
	model.Attempt
	slot   *Slot
	charge Charge
	quiet  bool // it has no entry yet, and needs none unless it is billed
}

// Settle leaves its entry to the commit of the result, or of the next attempt.
func (a *attempt) Settle(resp *model.Response, err error) error {
	billed := Charge{Number: a.charge.Number, Agent: a.charge.Agent, Model: cmp.Or(resp.Model, a.charge.Model), Usage: resp.Usage, Generation: resp.ID}
	if a.charge.Hold != "" {
		return a.settleJob(billed, resp, err)
	}
	if !a.quiet || resp.Usage.ModelCalls > 0 {
		a.slot.Note(KindBilled, billed)
	}
	return a.Attempt.Settle(resp, err)
}
