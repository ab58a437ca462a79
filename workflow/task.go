package workflow

import (
	"context"
	"slices"
	"strings"
)

// task returns what gives the task of w in the step s. A recovery node with none of
// its own has that of the node that it stands in for.
func (b *builder) task(s *step, w *workSpec) work {
	n := s.view.at
	if w == &s.node.spec.workSpec && !b.Has(&w.Task) {
		w = &n.spec.workSpec
	}
	switch {
	case b.Has(&w.Task):
		t := s.view.template(b.Where(&w.Task), w.Task)
		return func(_ context.Context, j job) (string, error) { return t.render(j.vars) }
	case s.view.after:
		return func(_ context.Context, j job) (string, error) { return j.state.Outputs[n.name], nil }
	case s.over != nil:
		return func(_ context.Context, j job) (string, error) {
			if text, isText := j.vars["item"].(string); isText {
				return text, nil
			}
			return string(j.item), nil
		}
	}
	s.takesInput = len(n.needs) == 0
	return func(ctx context.Context, j job) (string, error) { return b.handOver(ctx, n, j.state), nil }
}

// handOver is the task of a node that states none: the input, what came of the nodes
// that it depends on and, where a loop has come back to it, of that loop's last pass.
func (b *builder) handOver(ctx context.Context, n *node, s State) string {
	var parts []string
	if s.Input != "" {
		parts = append(parts, s.Input)
	}
	failed := failuresOf(ctx)
	for _, need := range n.needs {
		output, ok := s.Outputs[need.name]
		if !ok {
			output, ok = b.failure(s, failed(), need)
		}
		if ok {
			parts = append(parts, b.prompts.NodeOutput(need.name, output))
		}
	}
	for l := n.loop; l != nil && l.first == n; l = l.outer {
		ended, repeated := s.Loops[l.last.name]
		for _, earlier := range slices.Compact([]string{n.name, l.last.name}) {
			if output, ok := ended.Previous[earlier]; ok {
				parts = append(parts, b.prompts.NodeOutput(earlier, output))
			}
		}
		if repeated {
			break
		}
	}
	return strings.Join(parts, "\n\n")
}
