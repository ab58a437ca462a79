package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

// toolbox is an immutable set of tools, in the order in which they were given.
// A stable order keeps the provider's prompt cache warm.
type toolbox struct {
	offered []model.ToolSpec
	byName  map[string]boxedTool
}

type boxedTool struct {
	tool.Tool
	spec tool.Spec
}

// with returns the toolbox with more tools in it, or all that is wrong with them.
func (b toolbox) with(tools []tool.Tool) (toolbox, error) {
	if len(tools) == 0 {
		return b, nil
	}
	more := toolbox{slices.Clip(b.offered), make(map[string]boxedTool, len(b.byName)+len(tools))}
	maps.Copy(more.byName, b.byName)
	var faults []error
	for i, t := range tools {
		spec, err := specOf(t)
		if err != nil {
			faults = append(faults, fmt.Errorf("tool %d is nil, or wraps one that is: %w", i, err))
			continue
		}
		if _, taken := more.byName[spec.Name]; taken {
			faults = append(faults, fmt.Errorf("two tools are named %q", spec.Name))
		}
		faults = append(faults, spec.Validate())
		more.byName[spec.Name] = boxedTool{t, spec}
		more.offered = append(more.offered, model.ToolSpec{Name: spec.Name, Description: spec.Description, Parameters: spec.Parameters.JSON()})
	}
	more.offered = slices.Clip(more.offered)
	return more, errors.Join(faults...)
}

// hideDeniedTools tells the model only of the tools that policy allows, and of the
// agent's own.
func (j *job) hideDeniedTools() {
	withheld := func(t model.ToolSpec) bool {
		_, given := j.tools.byName[t.Name]
		return given && !j.offers(t.Name)
	}
	if j.withholds = slices.ContainsFunc(j.req.Tools, withheld); j.withholds {
		j.req.Tools = slices.DeleteFunc(slices.Clone(j.req.Tools), withheld)
	}
}

func (j *job) offers(name string) bool { return harness.Offers(j.scope, j.tools.byName[name].spec) }

// offer adds one of the agent's own tools, whose name is in that field of Prompts.
func (j *job) offer(spec model.ToolSpec, field string) error {
	if _, taken := j.tools.byName[spec.Name]; taken {
		return fmt.Errorf("a tool is named %q, as one of the agent's own is; rename one (Prompts.%s)", spec.Name, field)
	}
	if err := (tool.Spec{Name: spec.Name}).Validate(); err != nil {
		return fmt.Errorf("in Prompts.%s: %w", field, err)
	}
	j.req.Tools = append(slices.Clip(j.req.Tools), spec)
	return nil
}

func specOf(t tool.Tool) (_ tool.Spec, err error) {
	defer engine.Recover(&err)
	return t.Spec(), nil
}
