package mesh

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/deep"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/storable"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// ErrNotRun is the error of the items that a [Map] never came to.
var ErrNotRun = errors.New("not run, because the map had stopped")

// Item is what came of one item of a [Map].
type Item[Out any] struct {
	// Value is the zero value if Err is set.
	Value Out
	Err   error
	// Usage is what the item spent, failed attempts included.
	Usage model.Usage
}

// Map calls fn for each of items, at most concurrency at once (0 means 32), and
// returns what came of each in the order of items. Call it inside a node, where
// each item gets its own path, events and cost; node.Map makes a node of it.
//
// The options apply to each item. By default the first failure stops the map,
// and is its error. With OnError(Isolate) the others go on, and the failure is
// in the item and in the run's [Result.Failures].
//
// fn owns its item, and must not change anything that the items share.
func Map[In, Out any](ctx context.Context, items []In, concurrency int, fn func(context.Context, In) (Out, error), options ...NodeOption) ([]Item[Out], error) {
	m := &mapping[In, Out]{items: items, fn: fn, width: cmp.Or(concurrency, defaultConcurrency)}
	if err := m.configure(options); err != nil {
		return nil, fmt.Errorf("mesh.Map: %w", err)
	}
	m.results = make([]Item[Out], len(items))
	for i := range m.results {
		m.results[i].Err = ErrNotRun
	}
	ctx, m.cancel = context.WithCancel(ctx)
	defer m.cancel()
	var err error
	if m.scope, err = engine.Begin(ctx, engine.Group, "", engine.Options{}); err != nil {
		return m.results, err
	}
	defer m.scope.End(nil)
	if outer := journal.From(ctx); outer != nil {
		if err := m.open(outer); err != nil {
			return m.results, err
		}
		if m.slot.IsDestination() {
			return m.results, (&place{m.scope, m.slot, m.doPart}).stay()
		}
	}

	var workers sync.WaitGroup
	for range min(m.width, len(items)) {
		workers.Go(m.work)
	}
	workers.Wait()
	frameOf(ctx).add(nil, m.failures())
	if m.err != nil && m.scope.Err() != nil {
		m.slot.Interrupt()
	}
	return m.results, cmp.Or(m.err, m.held)
}

type mapping[In, Out any] struct {
	items   []In
	fn      func(context.Context, In) (Out, error)
	width   int // how many items are worked on at once
	policy  *policy
	copies  deep.Type[In]
	scope   *engine.Scope
	cancel  context.CancelFunc
	results []Item[Out]
	// slot is nil unless the run is durable. If the items or their values cannot be
	// stored, only their calls are.
	slot        *journal.Slot
	keepsValues bool

	taken     atomic.Int64
	mu        sync.Mutex
	err, held error
}

func (m *mapping[In, Out]) configure(options []NodeOption) (err error) {
	if m.policy, err = newPolicy(nil, options); err != nil {
		return err
	}
	switch {
	case m.fn == nil:
		return errors.New("the function is nil")
	case m.width < 0:
		return errors.New("the concurrency is negative")
	case m.policy.mode() > Isolate:
		return errors.New("the error mode of items is Stop or Isolate")
	case m.policy.distributes() && m.unfit() != nil:
		return fmt.Errorf("distributed items and their values must survive as JSON, but %w", m.unfit())
	case m.retries():
		if m.copies, err = deep.For[In](); err != nil {
			return fmt.Errorf("a retry needs copies of the item, but %w", err)
		}
	}
	return nil
}

func (m *mapping[In, Out]) unfit() error {
	_, in := storable.Of[In]()
	_, out := storable.Of[Out]()
	return cmp.Or(in, out)
}

// open finds the map's place in a durable run.
func (m *mapping[In, Out]) open(outer *journal.Slot) (err error) {
	var items journal.Hasher
	_, unfitIn := storable.Of[In]()
	for i := 0; i < len(m.items) && unfitIn == nil; i++ {
		var text json.RawMessage
		text, unfitIn = storable.Marshal(&m.items[i])
		items.Add(text)
	}
	m.keepsValues = unfitIn == nil && m.unfit() == nil
	m.slot, err = outer.Open(m.scope, "map", items.Sum())
	return err
}

// try gives out the value of an item, from the journal if that has it.
func (m *mapping[In, Out]) try(scope *engine.Scope, i int, out *Out, work func(context.Context) error) error {
	if m.slot == nil {
		return m.policy.try(scope, work)
	}
	slot := m.slot.At(scope.Name())
	if !m.keepsValues && m.policy.distributes() {
		return errors.New("it is distributed, but some item of its map has no JSON")
	}
	switch done, err := m.policy.outcome(scope, m.slot, slot, len(m.items), i+m.width < len(m.items)); {
	case err != nil:
		return err
	case done != nil && done.Err != nil:
		return done.Err.Err()
	case done != nil:
		*out, err = journal.Value[Out](slot, &journal.Outcome{Value: done.Value})
		return err
	case !m.keepsValues:
		return m.policy.tryDurably(slot.Within(scope), work)
	}
	return m.record(scope, slot, out, work)
}

func (m *mapping[In, Out]) record(scope *engine.Scope, slot *journal.Slot, out *Out, work func(context.Context) error) error {
	return record(scope, slot, m.policy, work, func(done *finished) (err error) {
		if done.Err == nil {
			done.Value, err = journal.Encode("the value", out)
		}
		return err
	})
}

// doPart is the work of a guest.
func (m *mapping[In, Out]) doPart(apart *engine.Scope, slot *journal.Slot, item string) error {
	i, err := strconv.Atoi(item)
	if err != nil || i < 0 || i >= len(m.items) {
		return fmt.Errorf("the map has no item %q", item)
	}
	scope := apart.Enter(engine.Item, item)
	defer scope.End(nil)
	var out Out
	return m.record(scope, slot, &out, func(ctx context.Context) error { return m.call(ctx, scope, i, &out) })
}

// call is one attempt of an item.
func (m *mapping[In, Out]) call(ctx context.Context, scope *engine.Scope, i int, out *Out) (err error) {
	item := &m.items[i]
	if m.retries() {
		item = new(In)
		err = m.copies.Copy(item, &m.items[i])
	}
	if err = cmp.Or(err, ctxerr.Of(ctx)); err == nil {
		*out, err = m.fn(ctx, *item)
	}
	return scope.Conclude(err)
}

func (m *mapping[In, Out]) retries() bool { return m.policy != nil && m.policy.retry.MaxAttempts > 1 }

func (m *mapping[In, Out]) work() {
	i := 0
	defer func() {
		if i < len(m.items) {
			m.stop(i, errGoexit)
		}
	}()
	for i = m.take(); i < len(m.items); i = m.take() {
		if err := ctxerr.Of(m.scope); err != nil {
			m.stop(i, err)
			return
		}
		if err := m.do(i); err != nil && (m.policy.mode() == Stop || m.scope.Err() != nil || isSignal(err)) {
			m.stop(i, err)
		}
	}
}

func (m *mapping[In, Out]) take() int { return int(m.taken.Add(1)) - 1 }

func (m *mapping[In, Out]) stop(i int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if engine.Holds(err) {
		m.held = cmp.Or(m.held, fmt.Errorf("item %d: %w", i, err))
		return
	}
	if m.err == nil {
		m.err = fmt.Errorf("item %d: %w", i, err)
	} else {
		m.err = withLeftovers(m.err, err)
	}
	m.cancel()
}

func (m *mapping[In, Out]) do(i int) error {
	scope := m.scope.Enter(engine.Item, strconv.Itoa(i))
	defer scope.End(nil)
	scope.Emit(run.Event{Kind: run.ItemStarted, Name: scope.Name(), Index: i, Count: len(m.items)})

	var out Out
	err := m.try(scope, i, &out, func(ctx context.Context) error { return m.call(ctx, scope, i, &out) })
	result := Item[Out]{Err: err, Usage: scope.Bill().Total()}
	if err == nil {
		result.Value = out
	}
	m.results[i] = result
	scope.Emit(run.Event{Kind: run.ItemFinished, Name: scope.Name(), Index: i, Count: len(m.items), Usage: result.Usage, Err: err})
	return err
}

func (m *mapping[In, Out]) failures() (failures []Failure) {
	for i := range m.results {
		if err := m.results[i].Err; err != nil && !errors.Is(err, ErrNotRun) && !stopping(m.scope, err) && !isSignal(err) {
			failures = append(failures, Failure{Node: m.scope.Name(), Path: m.scope.Path() + "/" + strconv.Itoa(i), Err: err})
		}
	}
	return failures
}
