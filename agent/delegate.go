package agent

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/agentmesh/agentmesh/tool"
)

// maxDelegateName leaves room for a number within the 64 characters of a tool's name.
const maxDelegateName = 58

var notInToolNames = regexp.MustCompile(`[^a-z0-9-]+`)

type delegation struct {
	Task string `json:"task" jsonschema:"minLength=1"`
}

// delegateTools returns a tool for each delegate, named after it. Delegates
// whose names come out alike are numbered.
func (a *Agent) delegateTools() []tool.Tool {
	tools := make([]tool.Tool, len(a.cfg.Delegates))
	taken := map[string]bool{}
	for i, delegate := range a.cfg.Delegates {
		base := a.prompts.DelegatePrefix + strings.Trim(notInToolNames.ReplaceAllString(strings.ToLower(delegate.name), "_"), "_")
		base = base[:min(len(base), maxDelegateName)]
		name := base
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s_%d", base, n)
		}
		taken[name] = true
		tools[i] = tool.New(name, a.prompts.Delegate(delegate.name, delegate.cfg), func(ctx context.Context, d delegation) (tool.Result, error) {
			res, err := delegate.Run(ctx, Task{Description: d.Task})
			return tool.Result{Text: res.Output, Media: res.Media}, err
		}, func(spec *tool.Spec) {
			// What the delegate does is declared, and governed, by its own tools.
			spec.Effects, spec.Delegate = tool.Read, delegate.name
		})
	}
	return tools
}
