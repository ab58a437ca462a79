package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// Admit is the gate for one attempt of a model call: policy, then budget, then
// the run's own count.
func (r *rules) Admit(ctx context.Context, req *model.Request) (model.Attempt, error) {
	a := &attempt{ctx: ctx, asked: req.Model}
	err := cmp.Or(signalOf(ctx), r.AdmitRun(), r.restrict(ctx, req))
	if err == nil && r.account != nil {
		err = a.reserve(r.account, req)
	}
	// The run hears of a refused attempt too, or it would take the error for that
	// of a call which never came to the gate, and may have been billed.
	if gate, inRun := ctx.Value(ctxkey.Gate{}).(model.Gate); inRun {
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
			return run.Raise(ctx, sig)
		}
	}
	if scope := run.From(ctx); scope != nil {
		return scope.Signal()
	}
	return nil
}

// restrict holds the tools that the service itself would run to the policy. They
// cannot be approved call by call, so one that needs approval is denied.
func (r *rules) restrict(ctx context.Context, req *model.Request) error {
	var implied []string
	for _, p := range req.Plugins {
		if name, ok := map[string]string{"web": "openrouter:web_search", "web-fetch": "openrouter:web_fetch"}[p.ID]; ok && !disabled(p) {
			implied = append(implied, name)
		}
	}
	if online := func(id string) bool { return strings.Contains(id, ":online") }; online(req.Model) || slices.ContainsFunc(req.Fallbacks, online) {
		implied = append(implied, "openrouter:web_search")
	}
	if len(implied)+len(req.ServerTools) == 0 {
		return nil
	}
	g, err := r.grant(ctx)
	if err != nil {
		return err
	}
	refuse := func(name string) string {
		if slices.ContainsFunc(g, func(p placed[*Policy]) bool { return p.rule.Approve.Has(tool.Network) }) {
			return "it needs approval, which the service cannot wait for"
		}
		return g.refuseTool(name, tool.Network)
	}
	for _, name := range implied {
		if reason := refuse(name); reason != "" {
			if scope := run.From(ctx); scope != nil {
				scope.Deny(run.Denial{Tool: name, Reason: reason})
			}
			return &DeniedError{Tool: name, Reason: reason}
		}
	}
	req.ServerTools = slices.DeleteFunc(slices.Clone(req.ServerTools), func(t model.ServerTool) bool { return refuse(t.Type) != "" })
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

func (a *attempt) reserve(account *account, req *model.Request) (err error) {
	r := &reservation{account: account}
	if account.reserves() {
		if r.bound, err = boundOf(a.ctx, req, account.anyCapped); err != nil {
			return a.unbounded(account, err)
		}
	}
	// The chat does report its attempts, so they reserve for themselves.
	if whole, ok := a.ctx.Value(wholeKey{}).(*reservation); ok {
		whole.giveWay()
	}
	if err := r.reserve(a.ctx); err != nil {
		if exhausted, ok := errors.AsType[*BudgetError](err); ok {
			return run.Raise(a.ctx, exhausted)
		}
		return cmp.Or(signalOf(a.ctx), err)
	}
	if a.reserved = r; account.reserves() {
		req.MaxTokens = r.output
	}
	if account.anyCapped[cost] {
		req.Routing = req.Routing.WithMaxPrice(r.bound.ceiling)
	}
	return nil
}

func (r *reservation) giveWay() {
	r.account.mu.Lock()
	defer r.account.mu.Unlock()
	r.release()
	r.wakeWaiters()
}

func (a *attempt) unbounded(account *account, why error) error {
	if ended := cmp.Or(signalOf(a.ctx), ctxerr.Of(a.ctx)); ended != nil {
		return ended
	}
	limit := LimitTokens
	if account.anyCapped[cost] {
		limit = LimitCost
	}
	return run.Raise(a.ctx, &BudgetError{Limit: limit, Reason: "the call cannot be bounded: " + why.Error(), Spending: Spent(a.ctx), Err: why})
}

func (a *attempt) Pause() { a.Resume() }

func (a *attempt) Resume() {
	if a.reserved != nil {
		a.reserved.handovers.Add(1)
	}
}

// Settle sees to the budget before the run, whose event may wait for a listener.
func (a *attempt) Settle(resp *model.Response, err error) error {
	if r := a.reserved; r != nil {
		var p *pending
		if resp.Usage.UnpricedCalls > 0 {
			p = &pending{generation: resp.ID, model: cmp.Or(resp.Model, a.asked), scope: run.From(a.ctx)}
			p.source, _ = catalog.FromContext(a.ctx).(biller)
		}
		exhausted := r.settle(resp.Usage, p)
		if exhausted == nil && r.output < r.bound.output && resp.FinishReason == model.FinishLength {
			exhausted = &BudgetError{Limit: r.lowered, Spending: Spent(a.ctx), Reason: fmt.Sprintf(
				"what was left allowed only %d tokens of output, and the answer was cut off there", r.output)}
		}
		if exhausted != nil {
			err = run.Raise(a.ctx, exhausted)
		} else if late, ok := errors.AsType[*BudgetError](signalOf(a.ctx)); ok && late.Limit == LimitDuration {
			err = late
		}
	}
	if a.counted != nil {
		return a.counted.Settle(resp, err)
	}
	return err
}
