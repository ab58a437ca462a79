package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/internal/strict"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

// work does what a node's source says, once, and returns the output.
type work func(ctx context.Context, j job) (string, error)

// job is one occasion for work.
type job struct {
	state State
	vars  variables
	item  json.RawMessage // nil outside a map
}

// work returns what w says to do in the step s.
func (b *builder) work(s *step, w *workSpec, at strict.Pos, what string) work {
	sources := keys{
		"agent": &w.Agent, "node": &w.Node, "tool": &w.Tool, "workflow": &w.Workflow, "text": &w.Text, "ask": &w.Ask,
		"agentFile": &w.AgentFile, "workflowFile": &w.WorkflowFile,
	}
	for _, key := range []string{"agent", "workflow"} {
		if b.Has(sources[key]) {
			delete(sources, key+"File") // having both is reported already
		}
	}
	source := "agent" // if it is in doubt, so that the node's other faults are found too
	if b.exactlyOne(at, what, sources) {
		source = b.stated(sources)[0]
		b.checkKeys(w, source)
	}
	switch v := s.view; {
	case source == "agent" || source == "agentFile":
		return b.agentWork(s, w)
	case w.Workflow != nil:
		return b.innerWorkflow(v.graph, w.Workflow, s.node.name).work(b.task(s, w))
	case source == "node":
		return b.nodeWork(s, w)
	case source == "tool":
		return b.checked(w, b.toolWork(v, w))
	case source == "text":
		t := v.template(b.Where(&w.Text), w.Text)
		return b.checked(w, func(_ context.Context, j job) (string, error) { return t.render(j.vars) })
	case source == "ask":
		t := v.template(b.Where(&w.Ask), w.Ask)
		return func(ctx context.Context, j job) (string, error) {
			question, err := t.render(j.vars)
			if err != nil {
				return "", err
			}
			return ask[string](ctx, question)
		}
	}
	return b.task(s, w) // its workflow could not be read, and nothing will run
}

// checkKeys notes those that the source would ignore.
func (b *builder) checkKeys(w *workSpec, source string) {
	where, run := "a node with "+source, &w.RunConfig
	if source != "tool" {
		b.forbid(where, keys{"arguments": &w.Arguments})
	}
	switch source {
	case "agent", "agentFile":
		return
	case "tool", "text":
		b.forbid(where, keys{"task": &w.Task})
	case "ask":
		b.forbid(where, keys{"task": &w.Task, "outputMode": &w.OutputMode})
	default:
		b.forbid(where, keys{"outputMode": &w.OutputMode})
	}
	b.forbid(where, keys{
		"expectedOutput": &w.ExpectedOutput, "guardrails": &w.Guardrails, "verifiers": &w.Verifiers, "maxRetries": &w.MaxRetries,
		"structuredOutputMode": &w.StructuredOutputMode, "systemInstructions": &run.SystemInstructions,
		"model": &run.Model, "routing": &run.Routing, "options": &run.Options, "tools": &run.Tools, "maxTurns": &run.MaxTurns,
	})
}

func (b *builder) agentWork(s *step, w *workSpec) work {
	var a *agent.Agent
	if w.Agent != nil {
		a = b.agent(s.view.graph, w.Agent, &w.RunConfig, s.node.name)
		for _, options := range []*model.Options{&w.Agent.Options, &w.RunConfig.Options} {
			if options.AsksForMedia() {
				b.Failf(b.Where(options), "these options ask for pictures or sound, which would be lost: %s", onlyText)
			}
		}
	}
	describe := b.task(s, w)
	expected := s.view.template(b.Where(&w.ExpectedOutput), w.ExpectedOutput)
	base := agent.Task{Guardrails: b.guardrailsOf(w), MaxRetries: w.MaxRetries}
	if base.Schema, _ = b.outputSchema(w); w.StructuredOutputMode == "Tool" {
		base.AnswerMode = agent.AnswerByTool
	}
	for i := range w.Verifiers {
		verifier, _ := b.find("verifier", b.verifiers, &w.Verifiers[i])
		base.Verifiers = append(base.Verifiers, verifier)
	}
	s.needsInput = s.takesInput && s.when == nil
	return func(ctx context.Context, j job) (_ string, err error) {
		task := base
		if task.Description, err = describe(ctx, j); err != nil {
			return "", err
		}
		if task.Description == "" {
			return "", errors.New("its task has come out empty")
		}
		if task.ExpectedOutput, err = expected.render(j.vars); err != nil {
			return "", err
		}
		return textOf(a.Run(ctx, task))
	}
}

const onlyText = "a node's output is text or JSON"

// textOf refuses to drop the pictures or sound that some models give unasked. An answer
// with nothing else has been rejected as empty, which would hide the cause.
func textOf(res agent.Result, err error) (string, error) {
	if _, rejected := errors.AsType[*guardrail.ViolationError](err); rejected && len(res.Messages) > 0 && len(res.Messages[len(res.Messages)-1].Media()) > 0 {
		return "", fmt.Errorf("%w; it has a picture or sound, and %s", err, onlyText)
	}
	if len(res.Media) > 0 {
		return "", fmt.Errorf("its answer has a picture or sound, which would be lost: %s; choose a model that gives only text", onlyText)
	}
	return res.Output, err
}

func (b *builder) nodeWork(s *step, w *workSpec) work {
	n, found := b.find("Go node", b.host.Nodes, &w.Node)
	if found && n.run == nil {
		b.Failf(b.Where(&w.Node), "the host must make its node %q with NewNode", w.Node)
	}
	describe := b.task(s, w)
	return func(ctx context.Context, j job) (string, error) {
		task, err := describe(ctx, j)
		if err != nil {
			return "", err
		}
		return n.run(ctx, Call{Task: task, State: j.state, Item: j.item})
	}
}

func (b *builder) toolWork(v *view, w *workSpec) work {
	t, fill := b.tool(v.graph, &w.Tool), v.filler(b.Where(&w.Arguments), w.Arguments)
	if t != nil {
		b.checkArguments(t, w)
	}
	return func(ctx context.Context, j job) (string, error) {
		filled, err := fill(j.vars)
		if err != nil {
			return "", fmt.Errorf("arguments: %w", err)
		}
		arguments, err := stdjson.Marshal(filled)
		if err != nil {
			return "", fmt.Errorf("arguments: %w", err)
		}
		result, err := harness.CallTool(ctx, t, tool.Call{Arguments: string(arguments)})
		if len(result.Media) > 0 {
			return "", fmt.Errorf("the tool's result has a picture, a sound or a file, which would be lost: %s", onlyText)
		}
		return result.Text, err
	}
}

// checkArguments looks at their names. Their values are validated with each call.
func (b *builder) checkArguments(t tool.Tool, w *workSpec) {
	var takes struct {
		Properties           map[string]json.RawMessage
		Required             []string
		AdditionalProperties json.RawMessage
	}
	_ = json.Unmarshal(t.Spec().Parameters.JSON(), &takes) // a tool may have no schema
	at := cmp.Or(b.Where(&w.Arguments), b.Where(&w.Tool))
	for _, name := range slices.Sorted(maps.Keys(w.Arguments)) {
		if takes.Properties[name] == nil && string(takes.AdditionalProperties) == "false" {
			b.Failf(at, "the tool %q has no argument %q%s", w.Tool, name, b.Hint(name, slices.Values(slices.Sorted(maps.Keys(takes.Properties)))))
		}
	}
	for _, name := range takes.Required {
		if _, given := w.Arguments[name]; !given {
			b.Failf(at, "the tool %q needs the argument %q", w.Tool, name)
		}
	}
}

// checked holds work that no model does to the schema that w states, if it states one.
func (b *builder) checked(w *workSpec, do work) work {
	s, _ := b.outputSchema(w)
	doc, err := s.JSON()
	if err != nil {
		return do
	}
	if b.validators[s] == nil {
		b.validators[s], _ = schema.Compile(doc)
	}
	validator := b.validators[s]
	return func(ctx context.Context, j job) (string, error) {
		output, err := do(ctx, j)
		if err != nil {
			return "", err
		}
		if err := validator.Validate(output); err != nil {
			return "", fmt.Errorf("its output does not fit its schema: %w", err)
		}
		return output, nil
	}
}
