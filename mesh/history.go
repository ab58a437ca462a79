package mesh

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// Step is the state of a stored run after one of its nodes.
type Step[S any] struct {
	// Index counts the steps in the order in which they finished. At 0, Node is
	// [Start] and State is what the run was given.
	Index int
	Node  string
	At    time.Time
	// State, within a fork, is that of the node's own branch.
	State S
}

// History yields the steps of a stored run, which may still be going on.
func (p *Pipeline[S]) History(ctx context.Context, id string) iter.Seq2[Step[S], error] {
	return func(yield func(Step[S], error) bool) {
		j, steps, err := p.steps(ctx, id)
		// Branches take turns, so a state is kept until the last step that is based on it.
		lastUse, kept := map[string]int{}, map[string]*snapshot{}
		for i, step := range steps {
			lastUse[step.Base] = i
		}
		for i := 0; i < len(steps) && err == nil; i++ {
			var state *S
			var saved *snapshot
			if saved, err = recall(j, steps[i].Entry, kept[steps[i].Base]); err == nil {
				if lastUse[steps[i].Base] == i {
					delete(kept, steps[i].Base)
				}
				if lastUse[saved.key] > i {
					kept[saved.key] = saved
				}
				state, err = decode[S](saved)
			}
			if err == nil && !yield(Step[S]{i, steps[i].Node, steps[i].At, *state}, nil) {
				return
			}
		}
		if err != nil {
			yield(Step[S]{}, &Error{Pipeline: p.name, Err: fmt.Errorf("run %q: %w", id, err)})
		}
	}
}

// Fork starts a new run from a step of a stored one, as if that step had given
// state. The steps before it are taken over, and neither run again nor are ever
// undone by the new run; all that finished after it runs anew. The new run has the
// identity and the limits of ctx, and a bill of its own.
func (p *Pipeline[S]) Fork(ctx context.Context, id string, step int, state S, options ...RunOption) (Result[S], error) {
	seed, err := p.seed(ctx, id, step, &state)
	if err != nil {
		return Result[S]{State: state}, &Error{Pipeline: p.name, Err: fmt.Errorf("run %q: %w", id, err)}
	}
	return p.start(ctx, state, options, seed)
}

type storedStep struct {
	*journal.Entry
	finished
}

// steps returns the beginning of a run, and its nodes that gave an output.
func (p *Pipeline[S]) steps(ctx context.Context, id string) (*journal.Journal, []storedStep, error) {
	if _, err := p.stored(ctx, id); err != nil {
		return nil, nil, err
	}
	j, err := journal.Read(ctx, p.store, id)
	if err != nil {
		return nil, nil, err
	}
	var steps []storedStep
	for _, e := range outline(j) {
		if e.Kind == journal.KindRoute {
			continue
		}
		done, err := e.Decode[finished]()
		if err != nil {
			return nil, nil, err
		}
		if e.Kind == journal.KindBegin {
			done.Node = Start
		}
		if done.Err == nil {
			steps = append(steps, storedStep{e, done})
		}
	}
	return j, steps, nil
}

// outline returns the entries of the outermost pipeline itself, in order.
func outline(j *journal.Journal) []*journal.Entry {
	entries := []*journal.Entry{j.Root.Last(journal.KindBegin)}
	for slot := range j.Root.Recorded() {
		entries = append(entries, slot.Last(journal.KindNode), slot.Last(journal.KindRoute))
	}
	entries = slices.DeleteFunc(entries, func(e *journal.Entry) bool { return e == nil })
	slices.SortFunc(entries, func(a, b *journal.Entry) int { return a.Seq - b.Seq })
	return entries
}

// seed returns the outline of a run up to a step, with state as that step's.
func (p *Pipeline[S]) seed(ctx context.Context, id string, step int, state *S) ([]run.Entry, error) {
	if engine.From(ctx).Depth() > 0 {
		return nil, fmt.Errorf("it cannot be forked inside the run %q", run.ID(ctx))
	}
	j, steps, err := p.steps(ctx, id)
	if err != nil {
		return nil, err
	}
	if step < 0 || step >= len(steps) {
		return nil, fmt.Errorf("it has no step %d; its last is %d", step, len(steps)-1)
	}
	if step == 0 {
		return nil, nil
	}
	last := steps[step]
	last.storedState = storedState{}
	if last.Whole, err = journal.Encode("the state", state); err != nil {
		return nil, err
	}
	var seed []run.Entry
	for _, e := range outline(j) {
		if e.Seq <= last.Seq {
			seed = append(seed, e.Entry)
		}
	}
	if seed[len(seed)-1].Data, err = journal.Marshal(last.finished); err != nil {
		return nil, err
	}
	// Only what is taken over must fit the pipeline as it is now.
	taken, err := journal.Load(seed)
	if err != nil {
		return nil, err
	}
	return seed, p.checkRecord(taken.Root)
}
