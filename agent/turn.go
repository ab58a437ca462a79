package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

var errUnknownTool = errors.New("unknown tool")

// step is one tool call of a turn, and what became of it.
type step struct {
	asked model.ToolCall
	tool  tool.Tool // nil for the answer tool, which only hands over its arguments
	call  tool.Call
	// withheld says that policy kept the tool from the model.
	withheld bool

	ran    bool
	status model.ToolStatus
	result tool.Result
	err    error
}

// endsRun reports whether the step ends the run, well or badly.
func (s *step) endsRun() bool { return s.result.Final || errors.Is(s.err, tool.ErrAborted) }

// appendSteps adds a step for each call that m asks for.
func appendSteps(steps []step, m model.Message) []step {
	for _, part := range m.Parts {
		if call, ok := part.(model.ToolCall); ok {
			steps = append(steps, step{asked: call, status: model.ToolSkipped})
		}
	}
	return steps
}

// callTools runs the calls of one turn, and adds a result for each to the
// history whatever happens. If one is invalid then none runs: the model meant
// them together, and would repeat those that had.
func (j *job) callTools(steps []step) (answer tool.Result, final bool, err error) {
	first := len(j.history)
	defer func() { // should a prompt panic
		for _, s := range steps[len(j.history)-first:] {
			j.history = append(j.history, model.ToolMessage(model.ToolResult{
				CallID: s.asked.ID, Name: s.asked.Name, Text: j.prompts.ToolInterrupted, Status: model.ToolInterrupted,
			}))
		}
	}()
	valid := true
	for i := range steps {
		j.checkCall(&steps[i])
		valid = valid && steps[i].err == nil
	}
	if valid {
		j.runSteps(steps)
	}
	// An attempt at a forbidden tool is recorded whatever became of the others.
	for i := range steps {
		if s := &steps[i]; s.withheld && !s.ran {
			j.runStep(s)
		}
	}

	// An answer that was written beside a call that failed took its success
	// for granted.
	allWell := !slices.ContainsFunc(steps, func(s step) bool { return s.err != nil || s.tool != nil && !s.ran })
	for i := range steps {
		s := &steps[i]
		switch {
		case s.tool == nil && allWell && !final:
			s.status, s.result.Text = model.ToolOK, j.prompts.AnswerReceived
			answer.Text, final = s.asked.Arguments, true
		case j.isAnswerTool(s.asked.Name) && s.err != nil && !final:
			answer.Text, final = s.asked.Arguments, true // to be rejected, at the cost of a retry
		case s.result.Final && !final:
			answer, final = s.result, true
		case j.isGiveUpTool(s.asked.Name) && err == nil:
			err = s.err
		case errors.Is(s.err, tool.ErrAborted) && err == nil:
			err = fmt.Errorf("tool %q %w", s.asked.Name, s.err)
		}
		j.history = append(j.history, model.ToolMessage(j.report(s)))
	}
	if err == nil && !final {
		err = ctxerr.Of(j.scope)
	}
	return answer, final, j.scope.Conclude(err)
}

func (j *job) checkCall(s *step) {
	asked := s.asked
	if j.isGiveUpTool(asked.Name) {
		s.status, s.result.Text, s.err = model.ToolOK, j.prompts.AnswerReceived, giveUp(asked.Arguments)
		return
	}
	if j.isAnswerTool(asked.Name) {
		_, s.err = j.shape.decode(cmp.Or(strings.TrimSpace(asked.Arguments), "{}"))
	} else if t, known := j.tools.byName[asked.Name]; known {
		s.tool, s.withheld = t.Tool, j.withholds && !j.offers(asked.Name)
		// The gate will deny a tool that was not offered, and its schema stays untold.
		if s.call = (tool.Call{ID: asked.ID, Arguments: asked.Arguments}); !s.withheld {
			s.call, s.err = t.spec.Parameters.Check(s.call)
		}
	} else {
		s.err = errUnknownTool
	}
	if s.err != nil {
		s.status = model.ToolInvalid
	}
}

// runSteps starts the steps in order, and no more once one has ended the run.
func (j *job) runSteps(steps []step) {
	if j.cfg.MaxParallelTools <= 1 || len(steps) == 1 {
		for i := range steps {
			if j.runStep(&steps[i]); steps[i].endsRun() {
				return
			}
		}
		return
	}
	var ended atomic.Bool
	var group errgroup.Group
	group.SetLimit(j.cfg.MaxParallelTools)
	for i := range steps {
		group.Go(func() error {
			if !ended.Load() {
				j.runStep(&steps[i])
				ended.CompareAndSwap(false, steps[i].endsRun())
			}
			return nil
		})
	}
	_ = group.Wait() // each step keeps its own error
}

func (j *job) runStep(s *step) {
	if s.tool == nil {
		return
	}
	s.status = model.ToolInterrupted
	if j.scope.Err() != nil || j.scope.Signal() != nil {
		return
	}
	result, err := harness.CallTool(j.scope, s.tool, s.call)
	s.ran, s.status, s.err = true, harness.StatusOf(j.scope, err), err
	if err == nil {
		s.result = result
	}
}

// report returns what the model is told of the step.
func (j *job) report(s *step) model.ToolResult {
	result := model.ToolResult{CallID: s.asked.ID, Name: s.asked.Name, Status: s.status}
	switch s.status {
	case model.ToolOK:
		result.Text, result.Media = s.result.Text, s.result.Media
	case model.ToolFailed:
		result.Text = j.prompts.ToolFailed(s.err)
	case model.ToolInvalid:
		result.Text = j.explainInvalid(s)
	case model.ToolDenied:
		denied, _ := errors.AsType[*harness.DeniedError](s.err)
		result.Text = j.prompts.ToolDenied(denied.Reason)
	case model.ToolSkipped:
		result.Text = j.prompts.ToolSkipped
	case model.ToolInterrupted:
		result.Text = j.prompts.ToolInterrupted
	}
	if !s.ran && s.status != model.ToolOK {
		j.scope.Emit(run.Event{Kind: run.ToolFinished, Name: s.asked.Name, Call: s.asked, Status: s.status, Err: s.err})
	}
	return result
}

func (j *job) explainInvalid(s *step) string {
	if _, crashed := errors.AsType[*run.PanicError](s.err); crashed {
		return j.prompts.ToolFailed(s.err)
	}
	if !errors.Is(s.err, errUnknownTool) {
		return j.prompts.InvalidArguments(s.err)
	}
	known := make([]string, len(j.req.Tools))
	for i, spec := range j.req.Tools {
		known[i] = spec.Name
	}
	return j.prompts.UnknownTool(s.asked.Name, known)
}
