package mesh

import (
	"context"
	"slices"
	"sync"
)

// frame gathers what the work within a run or an attempt leaves to those around
// it: undos that may yet be needed, and failures that were tolerated. It is the
// context of that work, which is how an inner pipeline finds it.
type frame struct {
	context.Context
	outer   *frame
	attempt bool
	// hooked says that an attempt around it has acquired something in this process.
	hooked bool
	undoer *undoer // of the pipeline at work, in a durable run

	mu       sync.Mutex
	undos    []undo
	failures []Failure
}

type frameKey struct{}

func frameOf(ctx context.Context) *frame {
	f, _ := ctx.Value(frameKey{}).(*frame)
	return f
}

func (f *frame) open(ctx context.Context) {
	if f.Context, f.outer = ctx, frameOf(ctx); f.outer != nil {
		f.undoer, f.hooked = f.outer.undoer, f.outer.hooked
	}
}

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

func (f *frame) holdsResource() bool { return f != nil && f.hooked }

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
		// Those of an earlier process are there already, in their order.
		f.outer.add(slices.DeleteFunc(f.takeUndos(), func(u undo) bool { return u.restored }), failures)
	}
}
