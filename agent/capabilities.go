package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/catalogs"
	"github.com/agentmesh/agentmesh/model"
)

// Capabilities returns what the agent's model can do. It asks the agent's model.Chat if
// that is [model.Capable], and otherwise the catalog of the context.
func (a *Agent) Capabilities(ctx context.Context) (model.Capabilities, error) {
	can, err := a.capable().Capabilities(ctx, a.cfg.Model)
	if err != nil {
		return can, a.wrap(err)
	}
	return can, nil
}

// Preflight checks, at no cost, that the agent's model and fallbacks can do all that the
// agent and the task ask of them, and so on for its delegates. An empty task checks the
// agent alone. What a model lacks is an error that matches [model.ErrUnsupported].
//
// What routers will choose and what tools will return cannot be known beforehand.
func (a *Agent) Preflight(ctx context.Context, task Task) error {
	return a.preflight(ctx, &task, map[*Agent]bool{})
}

func (a *Agent) preflight(ctx context.Context, task *Task, checked map[*Agent]bool) error {
	checked[a] = true
	faults := []error{a.checkModels(ctx, task)}
	for _, delegate := range a.cfg.Delegates {
		if !checked[delegate] {
			faults = append(faults, delegate.preflight(ctx, &Task{}, checked))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return a.wrap(err)
	}
	return nil
}

func (a *Agent) checkModels(ctx context.Context, task *Task) error {
	req, err := a.sample(task)
	if err != nil {
		return err
	}
	needs := req.Needs()
	// What a delegate makes comes back for this agent's model to read.
	for _, delegate := range a.cfg.Delegates {
		for _, kind := range delegate.cfg.Options.Modalities() {
			if kind != model.ModalityText && !slices.Contains(needs.Inputs[kind], model.SourceData) {
				needs.Inputs[kind] = append(needs.Inputs[kind], model.SourceData)
			}
		}
	}
	if needs.Model == "" && len(a.cfg.Routers) > 0 { // the client's default may never be asked
		if len(needs.Fallbacks) == 0 {
			return nil
		}
		needs.Model, needs.Fallbacks = needs.Fallbacks[0], needs.Fallbacks[1:]
	}
	return model.Preflight(ctx, a.capable(), needs)
}

// sample returns a request that needs what the task's first one would.
func (a *Agent) sample(task *Task) (req model.Request, err error) {
	j := &job{Agent: a, task: task}
	if task.Schema != nil {
		if _, err := task.Schema.JSON(); err != nil {
			return req, err
		}
		j.shape = &task.Schema.shape
	}
	if j.tools, err = a.tools.with(task.Tools); err != nil {
		return req, err
	}
	j.req = model.Request{
		Model: j.configuredModel(), Options: a.cfg.Options.Merge(task.Options), Tools: j.tools.offered, ToolChoice: task.ToolChoice,
		Messages: slices.Concat(a.system, task.Messages, []model.Message{model.User(task.Description, task.Attachments...)}),
	}
	err = errors.Join(j.askForShape(), j.offerGivingUp())
	return j.req, err
}

func (a *Agent) capable() model.Capable {
	if capable, ok := a.chat.(model.Capable); ok {
		return capable
	}
	return listed{a.chat}
}

// listed is what a catalog says of the models of a chat that says nothing itself.
type listed struct{ chat model.Chat }

func (l listed) Capabilities(ctx context.Context, modelID string) (model.Capabilities, error) {
	models := catalogs.Of(ctx, l.chat)
	if models == nil || modelID == "" {
		return model.Capabilities{}, fmt.Errorf("what %s can do is unknown: the model.Chat is not model.Capable; "+
			"set Model, and put a catalog into the context with catalog.NewContext", cmp.Or(modelID, "the default model"))
	}
	m, err := models.Get(ctx, modelID)
	if err != nil {
		return model.Capabilities{}, err
	}
	return m.Capabilities(), nil
}
