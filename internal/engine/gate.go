package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// gate is a scope in its role as an admission.Gate.
type gate struct{ scope *Scope }

func (g gate) Admit(ctx context.Context, req *model.Request) (model.Attempt, error) {
	if sig := g.scope.Signal(); sig != nil {
		g.scope.enter(func(l *ledger) { l.tried = true })
		return nil, sig
	}
	a := &attempt{scope: g.scope, asked: req.Model}
	if g.scope.Watched() || jobs.Of(ctx, req) != nil {
		a.began, a.sent = time.Now(), req.Messages
		a.call, _ = ctx.Value(ctxkey.Call{}).(*model.Call)
	}
	return a, nil
}

type attempt struct {
	scope *Scope
	asked string
	began time.Time
	sent  []model.Message
	call  *model.Call // nil for a chat
}

func (*attempt) Pause()  {}
func (*attempt) Resume() {}

func (a *attempt) Settle(resp *model.Response, err error) error {
	line := run.Line{Agent: a.scope.agent(), Model: cmp.Or(resp.Model, a.asked), Usage: resp.Usage}
	a.scope.enter(func(l *ledger) {
		l.add(line)
		l.tried, l.answered = true, l.answered || err == nil
	})
	if a.call != nil && a.call.Job != nil && resp.Usage.UnpricedCalls > 0 {
		a.scope.env.run.mu.Lock()
		a.scope.expect(a.call.Job.Hold, line, nil)
		a.scope.env.run.mu.Unlock()
	}
	if a.scope.Watched() && resp.Usage.ModelCalls > 0 {
		exchange := &run.Exchange{Operation: "chat", Requested: a.asked, Outcome: resp.Outcome, Began: a.began, Messages: a.sent, Answer: resp.Message}
		if a.call != nil {
			exchange.Operation = a.call.Operation
		}
		a.scope.Emit(run.Event{Kind: run.ModelCalled, Name: line.Model, GenerationID: resp.ID, Usage: resp.Usage, Err: err, Exchange: exchange})
	}
	return err
}

// Attempts reports whether any attempt of a model call has come to the gate
// within s, and whether one of them succeeded.
func (s *Scope) Attempts() (made, answered bool) {
	s.env.run.mu.Lock()
	defer s.env.run.mu.Unlock()
	return s.ledger != nil && s.ledger.tried, s.ledger != nil && s.ledger.answered
}

// Correct adds to the bill what a look-up found out about an earlier call within
// s. The difference counts no model call, and one unpriced call less.
func (s *Scope) Correct(modelID, generationID string, difference model.Usage) {
	line := run.Line{Agent: s.agent(), Model: modelID, Usage: difference}
	s.enter(func(l *ledger) { l.add(line) })
	s.Emit(run.Event{Kind: run.CostSettled, Name: modelID, GenerationID: generationID, Usage: difference})
}
