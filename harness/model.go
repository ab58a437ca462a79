// Package harness is the gate that every model call and tool call of a run
// passes through, however deep in the run it starts.
//
// Agents use it by themselves. A node needs [Complete] only to have a
// [model.Chat] of another make counted, and [CallTool] to run a tool without an
// agent.
package harness

import (
	"cmp"
	"context"

	"github.com/agentmesh/agentmesh/internal/callid"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Complete asks chat through the gate of the run that ctx belongs to, so that
// the call is counted exactly once, whether or not chat reports its own
// attempts with [model.BeginAttempt]. If the run is being streamed, so is the
// answer.
func Complete(ctx context.Context, chat model.Chat, req *model.Request) (model.Response, error) {
	if err := ctxerr.Of(ctx); err != nil {
		return model.Response{}, err
	}
	scope, err := run.Begin(ctx, run.Group, "", run.Options{})
	if err != nil {
		return model.Response{}, err
	}
	defer scope.End(nil)

	// Whether chat reports its own attempts shows only afterwards, since any
	// wrapper may hide one that does. So the call is admitted as a whole, and
	// that admission comes to nothing if attempts turn up within it.
	whole, err := model.BeginAttempt(scope, req)
	if err != nil {
		return model.Response{}, err
	}
	resp, err := ask(scope, chat, req)
	resp.Message.Role = cmp.Or(resp.Message.Role, model.RoleAssistant)
	resp.Message.Parts = callid.Unique(resp.Message.Parts)

	rest := resp
	rest.Usage = uncounted(scope, resp.Usage, err)
	if made, _ := scope.Attempts(); !made {
		resp.Usage = rest.Usage
	}
	return resp, whole.Settle(&rest, err)
}

func ask(scope *run.Scope, chat model.Chat, req *model.Request) (resp model.Response, err error) {
	defer run.Recover(&err)
	if !scope.Streamed() {
		return chat.Complete(scope, *req)
	}
	if streamer, ok := chat.(model.Streamer); ok {
		return stream(scope, streamer, req)
	}
	if resp, err = chat.Complete(scope, *req); err == nil {
		show(scope, model.Delta{Text: resp.Message.Text(), Reasoning: resp.Message.Reasoning()})
	}
	return resp, err
}

func stream(scope *run.Scope, streamer model.Streamer, req *model.Request) (model.Response, error) {
	var answer model.Collector
	for delta, err := range streamer.Stream(scope, *req) {
		answer.Add(delta)
		show(scope, delta)
		if err == nil && delta.End == nil {
			err = ctxerr.Of(scope)
		}
		if err != nil {
			return answer.Response(), err
		}
	}
	return answer.Response(), nil
}

func show(scope *run.Scope, d model.Delta) {
	if d.Reasoning != "" {
		scope.Emit(run.Event{Kind: run.ReasoningDelta, Text: d.Reasoning})
	}
	if d.Text != "" {
		scope.Emit(run.Event{Kind: run.TextDelta, Text: d.Text})
	}
}
