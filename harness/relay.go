package harness

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/agentmesh/agentmesh/internal/admission"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

// errUnwound settles a call that a panic has left, since it may have been billed.
var errUnwound = errors.New("the call was ended by a panic")

// Relay is [Complete] for a package that wraps a chat, as middleware does. It emits
// nothing, and leaves the call itself to ask, which must pause the attempt while it hands
// a delta on. The response has the usage of all that passed the gate for this call.
func Relay(ctx context.Context, chat model.Chat, req *model.Request,
	ask func(context.Context, *model.Request, model.Attempt) (model.Response, error),
) (model.Response, error) {
	if err := stopped(ctx); err != nil {
		return model.Response{}, err
	}
	resp, _, err := model.Replay(ctx, req, func(ctx context.Context) (resp model.Response, err error) {
		scope, err := engine.Begin(ctx, engine.Group, "", engine.Options{})
		if err != nil {
			return resp, err
		}
		defer scope.End(nil)
		ctx, admitted, whole, err := admitChat(scope, scope, chat, req, journal.From(ctx))
		if err != nil {
			return resp, err
		}
		defer func() {
			err = settleWhole(scope, whole, &resp, err)
			resp.Usage = scope.Bill().Total()
		}()
		err = errUnwound
		return ask(ctx, admitted, whole)
	})
	return resp, err
}

// RelayCall is [Relay] for an operation whose result is [model.Billed]. Unless op reports
// its own attempts, it is admitted as call describes, and recorded in a durable run.
func RelayCall[Req, Res any](ctx context.Context, op model.Operation[Req, Res], call model.Call, req Req,
	ask func(context.Context, model.Attempt) (Res, error),
) (res Res, err error) {
	if err := stopped(ctx); err != nil {
		return res, err
	}
	_, vouches := op.(reporter)
	vouches = vouches || leadsTo(reflect.ValueOf(op), isOperation, isReportingRemote, 0)
	reports := vouches || leadsTo(reflect.ValueOf(op), isOperation, isReporter, 0)
	relay := func(ctx context.Context) (res Res, err error) {
		scope, err := engine.Begin(ctx, engine.Group, "", engine.Options{})
		if err != nil {
			return res, err
		}
		defer scope.End(nil)
		ctx, whole, err := admitCall(scope, &call, reports)
		if err != nil {
			return res, err
		}
		defer func() {
			receipt := receiptOf(&res)
			if vouches { // also for a job that was bought, and counted, in another scope
				receipt.Usage = model.Usage{}
			} else if !reports || receipt.Usage != (model.Usage{}) {
				// Attempts that were replayed from the journal are on the bill, and not made.
				made, answered := scope.Attempts()
				receipt.Usage = uncounted(scope, made || scope.Bill() != nil, answered, receipt.Usage, err)
			}
			err = whole.Settle(&model.Response{Usage: receipt.Usage, Outcome: receipt.Outcome}, err)
			*any(&res).(model.Billed).Spent() = scope.Bill().Total()
		}()
		err = errUnwound
		return ask(ctx, whole)
	}
	if reports {
		return relay(ctx)
	}
	res, _, err = model.ReplayCall(ctx, call.Operation, req, relay)
	return res, err
}

// admitCall is admitChat for an operation.
func admitCall(scope *engine.Scope, call *model.Call, reports bool) (ctx context.Context, whole model.Attempt, err error) {
	ctx = scope
	req, admitting := &model.Request{Model: call.Model}, context.WithValue(scope, ctxkey.Call{}, call)
	if r := rulesOf(scope); r == nil || reports {
		whole, err = scope.Value(ctxkey.Gate{}).(admission.Gate).Admit(admitting, req)
		if err == nil {
			whole = r.Unreserved(scope, req.Model, whole)
		}
	} else if whole, err = r.Admit(admitting, req); err == nil && r.account != nil {
		ctx = context.WithValue(ctx, wholeKey{}, whole.(*attempt).reserved)
	}
	if slot := journal.From(scope); slot != nil && err == nil {
		whole, err = slot.IntendWhole(scope, req, whole, reports)
	}
	return ctx, whole, err
}

// receiptOf takes a pointer to a result, which need not have an outcome.
func receiptOf(res any) model.Receipt {
	receipt := model.Receipt{Usage: *res.(model.Billed).Spent()}
	if v := reflect.ValueOf(res).Elem(); v.Kind() == reflect.Struct {
		if field := v.FieldByName("Outcome"); field.IsValid() {
			receipt.Outcome, _ = reflect.TypeAssert[model.Outcome](field)
		}
	}
	return receipt
}

// stopped returns why no call may begin in ctx, or nil.
func stopped(ctx context.Context) error {
	err := ctxerr.Of(ctx)
	if err == nil {
		return nil
	}
	journal.From(ctx).Interrupt()
	return cmp.Or(signalOf(ctx), err)
}
