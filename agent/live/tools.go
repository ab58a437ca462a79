package live

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

// callersTool is one of [Settings.Tools]. It passes the gate as any tool does.
type callersTool struct{ spec tool.Spec }

func (s *session) offer(spec model.ToolSpec) error {
	if spec.Strict || spec.Cache != "" {
		return fmt.Errorf("%w: the tool %q sets Strict or Cache, which an agent's tools do not have", model.ErrUnsupported, spec.Name)
	}
	t := callersTool{tool.Spec{Name: spec.Name, Description: spec.Description}}
	if spec.Parameters != nil {
		t.spec.Parameters = tool.ParseSchema(spec.Parameters)
	}
	if named := func(other tool.Tool) bool { return other.Spec().Name == spec.Name }; slices.ContainsFunc(slices.Concat(s.tools, s.Agent.Config().Tools), named) {
		return fmt.Errorf("two tools are named %q", spec.Name)
	}
	s.tools = append(s.tools, t)
	return t.spec.Validate()
}

func (s *session) isCallers(name string) bool {
	return slices.ContainsFunc(s.tools, func(t tool.Tool) bool { return t.Spec().Name == name })
}

// callID keeps a result that comes after its turn from answering a call of the next, to
// which a model may give the same id.
func (t *turn) callID(models string) string { return fmt.Sprintf("%d/%s", t.number, models) }

func (t callersTool) Spec() tool.Spec { return t.spec }

func (t callersTool) Call(ctx context.Context, call tool.Call) (tool.Result, error) {
	w := ctx.Value(writerKey{}).(*writer)
	id, answer := w.callID(call.ID), make(chan model.ToolResult, 1)
	w.mu.Lock()
	w.calls[id] = answer
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.calls, id)
	}()

	w.start(model.ToolCall{ID: call.ID, Name: t.spec.Name, Arguments: call.Arguments}, true)
	select {
	case result := <-answer:
		if result.Status != model.ToolOK {
			return tool.Result{}, errors.New(result.Text)
		}
		return tool.Result{Text: result.Text, Media: result.Media}, nil
	case <-ctx.Done():
		return tool.Result{}, ctx.Err()
	}
}

// answerCall needs the lock.
func (s *session) answerCall(result model.ToolResult) error {
	answer := s.calls[result.CallID]
	if answer == nil {
		return fmt.Errorf("no call %q waits for a result; it has one, or its turn was interrupted", result.CallID)
	}
	delete(s.calls, result.CallID)
	answer <- result
	return nil
}
