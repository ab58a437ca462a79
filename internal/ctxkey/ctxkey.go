// Package ctxkey holds the context keys that several packages share. They are
// internal so that code inside a run cannot swap the run's gate for its own.
package ctxkey

import (
	"context"
	"sync"
)

// Scope finds the innermost *engine.Scope.
type Scope struct{}

// TraceID finds the id that run.WithTraceID has set.
type TraceID struct{}

// Gate finds the admission.Gate that admits and counts model calls.
type Gate struct{}

// Guard finds the harness's rules, as an admission.Gate that comes before the run's
// and passes on to it what it admits. It applies outside a run too.
type Guard struct{}

// Journal finds the innermost slot of a durable run's journal.
type Journal struct{}

// Call finds the *model.Call that is being admitted, if that is no chat.
type Call struct{}

// Shelf finds what keeps the jobs of the innermost work that may be retried.
type Shelf struct{}

// Idempotency finds the [Keyed] of the innermost tool call that has one.
type Idempotency struct{}

// Keyed is the idempotency key of the tool call whose scope that is.
type Keyed struct {
	Scope context.Context
	Key   string
}

// Step is set for a harness.Once that is a part of the tool call around it, and is not counted by itself.
type Step struct{}

// HandOver finds a context that ends when the work is to be handed to another process, as by
// run.Host.HandOver.
type HandOver struct{}

// Quiet is set where the hooks of a run.Host are to get no events, since another process does the work.
type Quiet struct{}

// Scratch finds the [Keep] of the agent that is calling a model.
type Scratch struct{}

// Keep is where an adapter keeps something from one turn of an agent to the next.
type Keep struct {
	mu    sync.Mutex
	value any
}

// Swap stores value and returns what was there. A nil Keep keeps nothing.
func (k *Keep) Swap(value any) (was any) {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	was, k.value = k.value, value
	return was
}
