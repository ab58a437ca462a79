package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/admission"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Admit is the gate for one attempt of a model call: policy, then budget, then
// the run's own count.
func (r *rules) Admit(ctx context.Context, req *model.Request) (model.Attempt, error) {
	a := &attempt{ctx: ctx, asked: req.Model}
	err := cmp.Or(signalOf(ctx), r.account.overdue(ctx), r.AdmitRun())
	if err == nil {
		err = r.restrict(ctx, req)
	}
	job := jobs.Of(ctx, req)
	for i := 0; job != nil && i < len(job.Chats) && err == nil; i++ {
		err = r.restrict(ctx, job.Chats[i])
	}
	if err == nil && r.account != nil {
		err = a.reserve(r, req, job)
	}
	// The run hears of a refused attempt too, or it would take the error for that
	// of a call which never came to the gate, and may have been billed.
	if gate, inRun := ctx.Value(ctxkey.Gate{}).(admission.Gate); inRun {
		var refused error
		a.counted, refused = gate.Admit(ctx, req)
		err = cmp.Or(err, refused)
	}
	if err != nil {
		return nil, a.Settle(&model.Response{}, err)
	}
	return a, nil
}

// signalOf returns the signal that ends the work in ctx, or nil.
func signalOf(ctx context.Context) error {
	if ctx.Err() != nil {
		if sig, ok := errors.AsType[run.Signal](context.Cause(ctx)); ok {
			return engine.Raise(ctx, sig)
		}
	}
	if scope := engine.From(ctx); scope != nil {
		return scope.Signal()
	}
	return nil
}

// attempt is a model call that the rules have admitted.
type attempt struct {
	ctx      context.Context
	asked    string
	reserved *reservation  // nil without a budget
	counted  model.Attempt // nil outside a run
}

// wholeKey finds the reservation that [Complete] made for a call as a whole.
type wholeKey struct{}

func (a *attempt) reserve(under *rules, req *model.Request, job *model.Purchase) (err error) {
	account := under.account
	r := &reservation{account: account, job: job}
	if account.reserves() {
		if r.bound, err = boundOf(a.ctx, req, account.anyCapped); err != nil {
			return a.unbounded(account, err)
		}
	}
	whole, _ := a.ctx.Value(wholeKey{}).(*reservation)
	if whole != nil {
		_ = whole.settleShares(&model.Response{})
	}
	if err = r.reserve(a.ctx, whole); err == nil {
		a.reserved = r
	}
	// A budget that is pooled after this has counted the reservation.
	for i, stored := 0, under.stored(); i < len(stored) && err == nil; i++ {
		err = r.stakeIn(a.ctx, stored[i])
	}
	if err != nil {
		if exhausted, ok := errors.AsType[*BudgetError](err); ok {
			return engine.Raise(a.ctx, exhausted)
		}
		return cmp.Or(signalOf(a.ctx), err)
	}
	if account.reserves() {
		req.MaxTokens = r.output
	}
	if account.anyCapped[cost] {
		req.Routing = req.Routing.WithMaxPrice(r.bound.ceiling)
	}
	return nil
}

func (a *attempt) unbounded(account *account, why error) error {
	if ended := cmp.Or(signalOf(a.ctx), ctxerr.Of(a.ctx)); ended != nil {
		return ended
	}
	limit := LimitTokens
	if account.anyCapped[cost] {
		limit = LimitCost
	}
	return engine.Raise(a.ctx, &BudgetError{Limit: limit, Reason: "the call cannot be bounded: " + why.Error(), Spending: Spent(a.ctx), Err: why})
}

func (a *attempt) Pause() { a.Resume() }

func (a *attempt) Resume() {
	if a.reserved != nil {
		a.reserved.handOver()
	}
}

// Settle sees to the budget before the run, whose event may wait for a listener.
func (a *attempt) Settle(resp *model.Response, err error) error {
	if r := a.reserved; r != nil {
		if r.handovers.Load()%2 == 1 { // the caller panicked with the stream in its hands
			r.handOver()
		}
		var p *pending
		if resp.Usage.UnpricedCalls > 0 && r.job != nil {
			p = &pending{} // it is not looked up, but polled
		} else if resp.Usage.UnpricedCalls > 0 {
			p = &pending{generation: resp.ID, model: cmp.Or(resp.Model, a.asked), scope: engine.From(a.ctx), slot: journal.From(a.ctx)}
			p.source, _ = catalog.FromContext(a.ctx).(biller)
		}
		exhausted := cmp.Or(r.settle(resp.Usage, p), r.settleShares(resp))
		if p != nil && r.job != nil {
			r.holdJob(a.ctx, resp)
		}
		if exhausted == nil && r.output < r.bound.output && resp.FinishReason == model.FinishLength {
			exhausted = &BudgetError{Limit: r.lowered, Spending: Spent(a.ctx), Reason: fmt.Sprintf(
				"what was left allowed only %d tokens of output, and the answer was cut off there", r.output)}
		}
		if exhausted != nil {
			err = engine.Raise(a.ctx, exhausted)
		} else if late := r.account.overdue(a.ctx); late != nil {
			err = late
		}
	}
	if a.counted != nil {
		return a.counted.Settle(resp, err)
	}
	return err
}
