package middleware

import (
	"context"
	"reflect"

	"github.com/agentmesh/agentmesh/internal/admission"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

// outcomeIn returns what finds the outcome in a result, or nil if that has none.
func outcomeIn[Res any]() func(*Res) *model.Outcome {
	field := fieldOf(reflect.TypeFor[Res](), "Outcome", reflect.TypeFor[model.Outcome]())
	if field == nil {
		return nil
	}
	return func(res *Res) *model.Outcome {
		outcome, _ := reflect.TypeAssert[*model.Outcome](reflect.ValueOf(res).Elem().FieldByIndex(field).Addr())
		return outcome
	}
}

// marked notes in each result of next that its usage has been counted, which a cache keeps with it.
func (s *stack[Req, Res, E]) marked(next handler[Req, Res, E]) handler[Req, Res, E] {
	outcomeOf := outcomeIn[Res]()
	if !s.gated || outcomeOf == nil {
		return next
	}
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		res, err := next(ctx, req, show)
		outcomeOf(&res).Counted = new(*spent(&res))
		return res, err
	}
}

// tallied counts what the answer of a user's layer reports and no gate has seen, as when the
// layer has asked a client of another make. It goes directly within [billed].
func tallied[Req, Res, E any](layer handler[Req, Res, E]) handler[Req, Res, E] {
	outcomeOf := outcomeIn[Res]()
	if outcomeOf == nil {
		return layer
	}
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		res, err := layer(ctx, req, show)
		outcome := outcomeOf(&res)
		rest := ungated(*spent(&res), outcome.Counted, engine.From(ctx).Bill().Total())
		if outcome.Counted = nil; rest != (model.Usage{}) {
			err = charge(ctx, &model.Response{Usage: rest, Outcome: *outcome}, err)
		}
		return res, err
	}
}

// ungated returns the part of reported that neither its mark nor the layer's bill explains.
func ungated(reported model.Usage, mark *model.Usage, bill model.Usage) (none model.Usage) {
	if mark != nil {
		added, grown := jobs.Excess(reported, *mark)
		if !grown {
			return none
		}
		if others, fresh := jobs.Excess(bill, *mark); fresh {
			bill = others
		}
		reported = added
	}
	if reported.ModelCalls == 0 && reported.TotalTokens == 0 && reported.Cost.Sign() == 0 {
		return none
	}
	calls := max(reported.ModelCalls, 1)
	if _, within := jobs.Excess(bill, reported); within && calls < bill.ModelCalls {
		return none
	}
	if beyond, summed := jobs.Excess(reported, bill); summed && bill.ModelCalls > 0 {
		if beyond.ModelCalls > 0 {
			reported, calls = beyond, beyond.ModelCalls
		} else if beyond.Cost.Sign() == 0 {
			return none
		}
	}
	if reported.ModelCalls = calls; !reported.Cost.IsSet() {
		reported.UnpricedCalls = calls
	}
	return reported
}

// charge puts a call that has been made on the run's bill, its budgets and its journal.
func charge(ctx context.Context, resp *model.Response, err error) error {
	req := &model.Request{Model: resp.Model}
	made, refused := ctx.Value(ctxkey.Gate{}).(admission.Gate).Admit(ctx, req)
	if refused != nil {
		return refused
	}
	if guard, ok := ctx.Value(ctxkey.Guard{}).(interface {
		Unreserved(context.Context, string, model.Attempt) model.Attempt
	}); ok {
		made = guard.Unreserved(ctx, req.Model, made)
	}
	if slot := journal.From(ctx); slot != nil {
		if made, refused = slot.IntendWhole(ctx, req, made, true); refused != nil {
			return refused
		}
	}
	return made.Settle(resp, err)
}
