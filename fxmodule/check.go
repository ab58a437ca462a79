package fxmodule

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// CheckModels fails the application's start if a registered agent, or one of its
// delegates, has a model or a fallback that is not listed or cannot do what the agent
// asks of it; see [agent.Agent.Preflight]. It costs nothing, but the catalog must be
// reachable. A fake of [ReplaceModel] that is not [model.Capable] turns it off.
func CheckModels() fx.Option { return fx.Provide(newModelCheck) }

type checkParams struct {
	fx.In
	Replacement *replacement    `optional:"true"`
	Catalog     catalog.Catalog `optional:"true"`
}

type modelCheck struct{ catalog catalog.Catalog }

func newModelCheck(p checkParams) *modelCheck {
	if p.Replacement != nil {
		if _, capable := p.Replacement.chat.(model.Capable); !capable {
			return nil
		}
	}
	return &modelCheck{p.Catalog}
}

// of returns the hook that checks the agents among components.
func (m *modelCheck) of(components []component) func(context.Context) error {
	return func(ctx context.Context) error {
		if m.catalog != nil {
			ctx = catalog.NewContext(ctx, m.catalog)
		}
		var faults []error
		for _, c := range components {
			if c.agent == nil {
				continue
			}
			if err := c.agent.Preflight(ctx, agent.Task{}); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", c.site, err))
			}
		}
		return errors.Join(faults...)
	}
}
