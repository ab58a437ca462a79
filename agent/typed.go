package agent

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/model"
)

// AnswerMode says how [RunAs] asks a model for a value.
type AnswerMode int

const (
	// AnswerBySchema asks for the provider's own structured output, which is
	// strict unless the type holds a map or an any.
	AnswerBySchema AnswerMode = iota
	// AnswerByTool has the model submit the value as the arguments of a tool.
	// It suits models that can call tools but lack structured output.
	AnswerByTool
)

// shapeGuardrail is the name under which an answer of the wrong shape is rejected.
const shapeGuardrail = "answer_schema"

// RunAs is [Agent.Run] for an answer of type T, whose schema is drawn as
// tool.New draws one.
//
// The answer is validated here, whatever the provider promises. An invalid one
// is rejected as by a guardrail named "answer_schema", and uses the same
// retries. The task's guardrails then see the JSON text, which is also the
// result's Output.
func RunAs[T any](ctx context.Context, a *Agent, task Task) (T, Result, error) {
	var none T
	typed, err := schema.For[T]()
	if err != nil {
		return none, Result{}, a.wrap(err)
	}
	var value *T
	res, err := a.run(ctx, &task, &shape{typed.JSON, typed.Strict, func(text string) (own string, err error) {
		value, own, err = typed.Decode(text)
		return own, err
	}})
	if err != nil {
		return none, res, err
	}
	return *value, res, nil
}

// shape is the form that an answer must have.
type shape struct {
	plain, strict json.RawMessage
	// decode validates an answer, and returns the JSON of the value in it.
	decode func(text string) (string, error)
}

func (j *job) answersByTool() bool { return j.shape != nil && j.task.AnswerMode == AnswerByTool }

func (j *job) isAnswerTool(name string) bool {
	return j.answersByTool() && name == j.prompts.AnswerTool
}

// askForShape adds to the request what makes the model answer in shape.
func (j *job) askForShape() error {
	switch {
	case j.answersByTool():
		// The tool is offered and not forced: forcing it would keep the model
		// from its other tools, and on Anthropic silently drops reasoning.
		return j.offer(model.ToolSpec{Name: j.prompts.AnswerTool, Description: j.prompts.AnswerToolDescription, Parameters: j.shape.plain}, "AnswerTool")
	case j.shape == nil:
	case j.shape.strict != nil:
		j.req.Format = &model.Format{Schema: j.shape.strict, Strict: true}
	default:
		j.req.Format = &model.Format{Schema: j.shape.plain}
	}
	return nil
}

// checkShape rejects a draft of the wrong shape. Of one that fits, it leaves the
// JSON of the value.
func (j *job) checkShape(d *draft) *guardrail.ViolationError {
	if j.shape == nil {
		return nil
	}
	if j.answersByTool() && !d.byTool {
		return &guardrail.ViolationError{Guardrail: shapeGuardrail, Reason: j.prompts.AnswerMissing}
	}
	text := d.text
	if d.byTool && strings.TrimSpace(text) == "" {
		text = "{}"
	}
	own, err := j.shape.decode(text)
	if err != nil {
		return &guardrail.ViolationError{Guardrail: shapeGuardrail, Reason: err.Error()}
	}
	d.text = own
	return nil
}
