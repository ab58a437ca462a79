package mesh

import (
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/storable"
	"github.com/agentmesh/agentmesh/run"
)

// signature is what must stay of a node's way out once a stored run has taken it.
// The targets of a choice may change, as long as the chosen ones stay.
func (v *vertex[S]) signature() string {
	const longest = 20
	switch {
	case v.exit == nil:
		return ""
	case v.exit.kind == conditionalExit:
		return "a conditional edge"
	case v.exit.kind == conditionalForkExit:
		return "a conditional fork"
	case v.exit.kind == plainExit:
		return fmt.Sprintf("an edge to %q", v.exit.targets[0])
	case len(v.targets) > longest:
		return fmt.Sprintf("a fork to %d nodes (%s)", len(v.targets), journal.DigestOf(v.exit.targets))
	}
	return fmt.Sprintf("a fork to %q", v.exit.targets)
}

// checkRecord compares the pipeline with what a run of it has recorded in slot.
// Whatever that run has yet to come to may change freely.
func (p *Pipeline[S]) checkRecord(slot *journal.Slot) error {
	e := slot.Last(journal.KindBegin)
	if e == nil {
		return nil
	}
	start, err := e.Decode[begun]()
	if err != nil {
		return err
	}
	shape, _ := storable.Of[S]()
	changes := shape.Lacks(start.Shape)
	check := func(node, exit string, targets []string) {
		at, declared := p.index[node]
		switch v := &p.vertices[at]; {
		case !declared:
			changes = append(changes, fmt.Sprintf("node %q has run, and is gone", node))
		case exit != "" && exit != v.signature():
			changes = append(changes, fmt.Sprintf("%q was left by %s, and now has %s", node, exit, v.signature()))
		case len(targets) > 0 && v.exit != nil:
			if _, err := v.resolve(targets); err != nil {
				changes = append(changes, fmt.Sprintf("%q went on to %q, which it no longer can", node, targets))
			}
		}
	}
	check(Start, start.Exit, nil)
	for child := range slot.Recorded() {
		for _, e := range []*journal.Entry{child.Last(journal.KindNode), child.Last(journal.KindRoute)} {
			if e == nil {
				continue
			}
			step, err := e.Decode[struct {
				routed
				Exit string `json:"exit"`
			}]()
			if err != nil {
				return err
			}
			check(step.Node, step.Exit, step.Targets)
		}
	}
	if slices.Sort(changes); len(changes) > 0 {
		return &run.IncompatibleError{Changes: slices.Compact(changes)}
	}
	return nil
}
