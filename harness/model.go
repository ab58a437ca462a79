// Package harness decides what a model can do, whatever it wants to do.
//
// Every model call and tool call of a run passes through one gate, however deep
// in the run it starts: policy, approval, budget, the call, and then its cost and
// evidence. The rules travel in the context:
//
//	ctx = harness.WithIdentity(ctx, harness.Identity{Subject: user})
//	ctx = harness.WithPolicy(ctx, harness.Policy{Tools: []string{"search"}})
//	ctx = harness.WithBudget(ctx, harness.Budget{MaxCost: model.MustUSD("0.50")})
//
// As with deadlines, an inner rule can only narrow an outer one, and a rule that
// is not set costs nothing. A [Verifier] then judges the work by its evidence.
//
// Agents and the OpenRouter client use the gate by themselves. A node needs
// [Complete] only for a [model.Chat] of another make, and [CallTool] to run a
// tool without an agent.
//
// [Relay] and [RelayCall] are there for package middleware, and may change with it.
package harness

import (
	"cmp"
	"context"
	"sync"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/admission"
	"github.com/agentmesh/agentmesh/internal/callid"
	"github.com/agentmesh/agentmesh/internal/catalogs"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/streamed"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Complete asks chat through the gate of the run that ctx belongs to, so that
// the call is counted exactly once, whether or not chat reports its own
// attempts with [model.BeginAttempt]. If the run is being streamed, so is the
// answer. If it is durable and has made the call before, the answer is from its journal.
func Complete(ctx context.Context, chat model.Chat, req *model.Request) (resp model.Response, err error) {
	if err := stopped(ctx); err != nil {
		return resp, err
	}
	// A response is large, and each level that returned one would add it to the stack
	// of every run that waits for a model.
	if slot := journal.From(ctx); slot != nil {
		err = completeDurably(ctx, chat, req, slot, &resp)
	} else {
		err = complete(ctx, chat, req, nil, &resp)
	}
	return resp, err
}

func completeDurably(ctx context.Context, chat model.Chat, req *model.Request, slot *journal.Slot, resp *model.Response) (err error) {
	var replayed bool
	*resp, replayed, err = slot.Replay(ctx, req, func(ctx context.Context) (fresh model.Response, err error) {
		err = complete(ctx, chat, req, journal.From(ctx), &fresh)
		return fresh, err
	})
	if replayed {
		show(engine.From(ctx), streamed.Shown(resp.Message), true)
	}
	return err
}

func complete(outer context.Context, chat model.Chat, req *model.Request, slot *journal.Slot, resp *model.Response) error {
	scope, err := engine.Begin(outer, engine.Group, "", engine.Options{})
	if err != nil {
		return err
	}
	defer scope.End(nil)

	ctx, req, whole, err := admitChat(outer, scope, chat, req, slot)
	if err != nil {
		return err
	}
	err = ask(ctx, scope, chat, req, whole, resp)
	resp.Message.Role = cmp.Or(resp.Message.Role, model.RoleAssistant)
	resp.Message.Parts = callid.Unique(resp.Message.Parts)
	return settleWhole(scope, whole, resp, err)
}

// settleWhole counts what of resp has not passed the gate within scope.
func settleWhole(scope *engine.Scope, whole model.Attempt, resp *model.Response, err error) error {
	rest := responses.Get().(*model.Response)
	defer func() {
		*rest = model.Response{}
		responses.Put(rest)
	}()
	*rest = *resp
	made, answered := scope.Attempts()
	if rest.Usage = uncounted(scope, made, answered, resp.Usage, err); !made {
		resp.Usage = rest.Usage
	}
	return whole.Settle(rest, err)
}

// responses spares each call its largest allocation. No gate keeps what it settles.
var responses = sync.Pool{New: func() any { return new(model.Response) }}

// Unreserved has every budget count an attempt that only the run has admitted: what a chat
// or a layer of middleware spends without reporting it. It takes nil rules.
func (r *rules) Unreserved(ctx context.Context, asked string, counted model.Attempt) model.Attempt {
	if r == nil || r.account == nil {
		return counted
	}
	nothing := &reservation{account: r.account}
	for _, b := range r.stored() {
		if key, err := b.key(); err == nil { // else the chat's own attempts are refused
			nothing.shares = append(nothing.shares, &share{NamedBudget: b, key: key})
		}
	}
	return &attempt{ctx: ctx, asked: asked, reserved: nothing, counted: counted}
}

// admitChat is admitWhole, with a record in slot if the run is durable.
func admitChat(outer context.Context, scope *engine.Scope, chat model.Chat, req *model.Request, slot *journal.Slot) (context.Context, *model.Request, model.Attempt, error) {
	ctx, req, whole, err := admitWhole(outer, scope, chat, req)
	if err == nil && slot != nil {
		whole, err = slot.IntendWhole(scope, req, whole, reportsAttempts(chat))
	}
	return ctx, req, whole, err
}

// admitWhole admits a call as one attempt. Whether chat reports attempts of its
// own may show only afterwards, since a wrapper can hide a client that does; the
// first of them then takes this admission's place.
func admitWhole(outer context.Context, scope *engine.Scope, chat model.Chat, req *model.Request) (context.Context, *model.Request, model.Attempt, error) {
	r := rulesOf(scope)
	if r == nil || reportsAttempts(chat) {
		// Nobody reads the bill of scope once this is settled, so it need have none.
		gate, inRun := outer.Value(ctxkey.Gate{}).(admission.Gate)
		if !inRun || scope.Watched() {
			gate = scope.Value(ctxkey.Gate{}).(admission.Gate)
		}
		whole, err := gate.Admit(scope, req)
		if err == nil {
			whole = r.Unreserved(scope, req.Model, whole)
		}
		return scope, req, whole, err
	}
	var ctx context.Context = scope
	if prices := catalogs.Of(ctx, chat); prices != nil {
		ctx = catalog.NewContext(ctx, prices)
	}
	tightened := *req
	whole, err := r.Admit(ctx, &tightened)
	if err == nil && r.account != nil {
		ctx = context.WithValue(ctx, wholeKey{}, whole.(*attempt).reserved)
	}
	return ctx, &tightened, whole, err
}

func ask(ctx context.Context, scope *engine.Scope, chat model.Chat, req *model.Request, whole model.Attempt, resp *model.Response) (err error) {
	defer engine.Recover(&err)
	if streamer, ok := chat.(model.Streamer); ok && scope.Streamed() {
		return collect(ctx, scope, streamer, req, whole, resp)
	}
	if *resp, err = chat.Complete(ctx, *req); err == nil && scope.Streamed() {
		handOver(scope, whole, streamed.Shown(resp.Message))
	}
	return err
}

func collect(ctx context.Context, scope *engine.Scope, chat model.Streamer, req *model.Request, whole model.Attempt, resp *model.Response) (err error) {
	var answer model.Collector
	for delta, failed := range chat.Stream(ctx, *req) {
		answer.Add(delta)
		handOver(scope, whole, delta)
		if err = failed; err == nil && delta.End == nil {
			err = ctxerr.Of(scope)
		}
		if err != nil {
			break
		}
	}
	*resp = answer.Response()
	return err
}

func handOver(scope *engine.Scope, whole model.Attempt, d model.Delta) {
	whole.Pause()
	defer whole.Resume()
	show(scope, d, false)
}

func show(scope *engine.Scope, d model.Delta, replayed bool) {
	if d.Reasoning != "" {
		scope.Emit(run.Event{Kind: run.ReasoningDelta, Text: d.Reasoning, Replayed: replayed})
	}
	if d.Text != "" {
		scope.Emit(run.Event{Kind: run.TextDelta, Text: d.Text, Replayed: replayed})
	}
	if d.Audio != nil {
		scope.Emit(run.Event{Kind: run.MediaDelta, Media: *d.Audio, Replayed: replayed})
	}
	for _, media := range (model.Message{Parts: d.Parts}).Media() {
		scope.Emit(run.Event{Kind: run.MediaDelta, Media: media, Replayed: replayed})
	}
}
