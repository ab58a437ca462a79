package middleware

import (
	"context"
	"reflect"
	"strings"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/admission"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

type chatHandler = handler[model.Request, model.Response, model.Delta]

// callChat is the innermost call of a wrapped chat.
func callChat(chat model.Chat, strict bool) chatHandler {
	streamer, streams := chat.(model.Streamer)
	return func(ctx context.Context, req model.Request, show func(model.Delta) bool) (model.Response, error) {
		return harness.Relay(ctx, chat, &req, func(ctx context.Context, req *model.Request, whole model.Attempt) (model.Response, error) {
			if show == nil || !streams {
				return chat.Complete(ctx, *req)
			}
			return drain(ctx, form[model.Response, model.Delta](deltas{}), streamer.Stream(ctx, *req), pausing(whole, show), strict)
		})
	}
}

// meter is how the gate knows an operation of another make.
type meter[Req any] struct {
	operation string
	bound     func(context.Context, Req) (model.Bound, error)
}

// unmetered names an operation after its request, such as "embed", and has no bound.
func unmetered[Req any]() meter[Req] {
	return meter[Req]{operation: strings.ToLower(strings.TrimSuffix(reflect.TypeFor[Req]().Name(), "Request"))}
}

// callOperation is the innermost call of a wrapped operation. One whose result has no
// usage is no model call.
func callOperation[Req, Res any](op model.Operation[Req, Res], m meter[Req], strict bool) handler[Req, Res, model.Piece[Res]] {
	streaming, streams := op.(model.Streaming[Req, Res])
	direct := func(ctx context.Context, req Req, show func(model.Piece[Res]) bool) (Res, error) {
		if show == nil || !streams {
			return op.Do(ctx, req)
		}
		return drain(ctx, form[Res, model.Piece[Res]](pieces[Res]{}), streaming.Stream(ctx, req), show, strict)
	}
	if !isBilled[Res]() {
		return direct
	}
	field := modelField[Req]()
	return func(ctx context.Context, req Req, show func(model.Piece[Res]) bool) (Res, error) {
		call := model.Call{Operation: m.operation}
		if field >= 0 {
			call.Model = reflect.ValueOf(req).Field(field).String()
		}
		if m.bound != nil {
			call.Bound = func(ctx context.Context, _ model.Caps) (model.Bound, error) { return m.bound(ctx, req) }
		}
		return harness.RelayCall(ctx, op, call, req, func(ctx context.Context, whole model.Attempt) (Res, error) {
			return direct(ctx, req, pausing(whole, show))
		})
	}
}

// modelField returns the index of the string field Model in Req, or -1.
func modelField[Req any]() int {
	if t := reflect.TypeFor[Req](); t.Kind() == reflect.Struct {
		if f, ok := t.FieldByName("Model"); ok && len(f.Index) == 1 && f.Type.Kind() == reflect.String {
			return f.Index[0]
		}
	}
	return -1
}

// pausing tells a budget while the stream is in its caller's hands.
func pausing[E any](attempt model.Attempt, show func(E) bool) func(E) bool {
	if show == nil {
		return nil
	}
	return func(e E) bool {
		attempt.Pause()
		defer attempt.Resume()
		return show(e)
	}
}

func isBilled[Res any]() bool {
	_, ok := any((*Res)(nil)).(model.Billed)
	return ok
}

// spent returns the usage in a result, or one that nobody reads if it has none.
func spent[Res any](res *Res) *model.Usage {
	if b, ok := any(res).(model.Billed); ok {
		return b.Spent()
	}
	return new(model.Usage)
}

func usageOf[Res any](res Res) model.Usage { return *spent(&res) }

// plus returns res with more usage.
func plus[Res any](res Res, more model.Usage) Res {
	*spent(&res) = more.Add(*spent(&res))
	return res
}

// billed gives the result of next the usage of all that passed the gate within it. What
// next itself says could be a part of that, or stem from a cache.
func billed[Req, Res, E any](next handler[Req, Res, E]) handler[Req, Res, E] {
	return func(ctx context.Context, req Req, show func(E) bool) (res Res, err error) {
		scope, err := engine.Begin(ctx, engine.Group, "", engine.Options{})
		if err != nil {
			return res, err
		}
		defer scope.End(nil)
		res, err = next(scope, req, show)
		*spent(&res) = scope.Bill().Total()
		// An empty attempt tells a harness around us that this call has been to the gate.
		// It would take an answer from a cache or a journal for a call that went past it.
		if nothing, refused := scope.Value(ctxkey.Gate{}).(admission.Gate).Admit(scope, &noRequest); refused == nil {
			err = nothing.Settle(&noResponse, err)
		}
		return res, err
	}
}

// The gate of a run changes neither.
var (
	noRequest  model.Request
	noResponse model.Response
)

// recorded is for a stack that may make several calls. A durable run records its answer,
// so that a replay does not depend on what a breaker or a cache would now do, and records
// each of its calls in a place below, so that a crash among them loses none that ended.
func recorded[Req, Res, E any](next handler[Req, Res, E], replay func(context.Context, Req, func(context.Context) (Res, error)) (Res, bool, error)) handler[Req, Res, E] {
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		if journal.From(ctx) == nil {
			return next(ctx, req, show)
		}
		res, _, err := replay(ctx, req, func(ctx context.Context) (Res, error) {
			return next(journal.From(ctx).Child("layers").Within(ctx), req, show)
		})
		return res, err
	}
}

// place returns the slot for the calls of a layer, or nil if they need none. Every method
// that is used on it takes nil.
func (s *stack[Req, Res, E]) place(ctx context.Context, layer string) *journal.Slot {
	if !s.gated && s.role != starting {
		return nil
	}
	return journal.From(ctx).Child(layer)
}

// reached reports whether an earlier process made a call in slot.
func reached(slot *journal.Slot) bool {
	if slot != nil {
		for range slot.Recorded() {
			return true
		}
	}
	return false
}

// recall charges ctx with the calls in slot, which a replay skips, and returns their usage.
func recall(ctx context.Context, slot *journal.Slot) model.Usage {
	scope, err := engine.Begin(ctx, engine.Group, "", engine.Options{})
	if err != nil { // a group is never refused
		return model.Usage{}
	}
	defer scope.End(nil)
	slot.RecallAll(scope)
	return scope.Bill().Total()
}
