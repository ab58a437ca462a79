package mesh

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/run"
)

// frame gathers what the work within a run or an attempt leaves to those around
// it: undos that may yet be needed, and failures that were tolerated. It is the
// context of that work, which is how an inner pipeline finds it.
type frame struct {
	context.Context
	outer   *frame
	attempt bool

	mu       sync.Mutex
	undos    []undo
	failures []Failure
}

// undo compensates for one completed visit of a node.
type undo struct {
	pipeline *run.Scope
	node     string
	timeout  time.Duration
	run      func(context.Context) error
}

type frameKey struct{}

func frameOf(ctx context.Context) *frame {
	f, _ := ctx.Value(frameKey{}).(*frame)
	return f
}

func (f *frame) open(ctx context.Context) { f.Context, f.outer = ctx, frameOf(ctx) }

func (f *frame) Value(key any) any {
	switch key.(type) {
	case frameKey:
		return f
	case upstreamKey:
		if !f.attempt {
			return nil // those of an outer pipeline are not this one's
		}
	}
	return f.Context.Value(key)
}

func (f *frame) add(undos []undo, failures []Failure) {
	if f == nil || len(undos)+len(failures) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.undos, f.failures = append(f.undos, undos...), append(f.failures, failures...)
}

func (f *frame) takeUndos() []undo {
	f.mu.Lock()
	defer f.mu.Unlock()
	undos := f.undos
	f.undos = nil
	return undos
}

// tolerated returns the failures so far, in an order that timing has no say in.
func (f *frame) tolerated() []Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	failures := slices.Clone(f.failures)
	slices.SortStableFunc(failures, func(a, b Failure) int { return comparePaths(a.Path, b.Path) })
	return failures
}

// commit hands what the frame holds to the one around it, whose work may still fail.
func (f *frame) commit(failures []Failure) {
	if f.outer != nil {
		f.outer.add(f.takeUndos(), failures)
	}
}

// rollBack runs every undo, latest first, and returns cause with their errors
// beside it.
func (f *frame) rollBack(cause error) error {
	errs := []error{cause}
	for _, u := range slices.Backward(f.takeUndos()) {
		if err := u.call(); err != nil {
			errs = append(errs, &UndoError{u.pipeline.Path() + "/" + u.node, err})
		}
	}
	if len(errs) == 1 {
		return cause
	}
	return errors.Join(errs...)
}

func (u undo) call() (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.pipeline), u.timeout)
	defer cancel()
	// A frame with nothing around it: what an undo does is never undone.
	scope, err := run.Begin(&frame{Context: ctx}, run.Undo, u.node, run.Options{})
	if err != nil {
		return err
	}
	defer func() { scope.End(err) }()
	defer run.Recover(&err)
	return u.run(scope)
}
