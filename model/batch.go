package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
)

// Batcher has a service work through many requests as one job. Where a service has no
// such thing, [FanOut] gives the same outcomes.
type Batcher[Req, Res any] = Remote[[]Req, Batch[Res]]

// Batch has exactly one item for each request, at its index. Its Usage is that of all.
type Batch[Res any] struct {
	Items []Item[Res] `json:"items"`
	Receipt
}

// Err joins the errors of the items, each with its index.
func (b Batch[Res]) Err() error {
	var all []error
	for i := range b.Items {
		if err := b.Items[i].Err; err != nil {
			all = append(all, fmt.Errorf("item %d: %w", i, err))
		}
	}
	return errors.Join(all...)
}

// Item is what came of one request. It can be stored, and its error then comes back as an [*Error].
type Item[Res any] struct {
	Result Res
	Err    error
}

type storedItem[Res any] struct {
	Result Res    `json:"result"`
	Err    *Error `json:"error,omitempty"`
}

// MarshalJSON keeps an [*Error] but for its cause, and of any other error the text.
func (i Item[Res]) MarshalJSON() ([]byte, error) {
	stored := storedItem[Res]{Result: i.Result}
	if e, typed := errors.AsType[*Error](i.Err); typed {
		stored.Err = new(*e)
		stored.Err.Err = nil
	} else if i.Err != nil {
		stored.Err = &Error{Kind: "failed", Message: i.Err.Error()}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (i *Item[Res]) UnmarshalJSON(data []byte) error {
	var stored storedItem[Res]
	err := json.Unmarshal(data, &stored)
	if *i = (Item[Res]{Result: stored.Result}); stored.Err != nil {
		i.Err = stored.Err
	}
	return err
}

// FanOut returns an operation that does op for each of its requests, so many at once or,
// if that is 0, four. A request that fails does so at its index, and the others go on.
//
// The whole fails only if its context ends or its run must stop, as for a budget. It then
// begins no more, and the items that it did not come to have that error.
func FanOut[Req, Res any](op Operation[Req, Res], concurrency int) Operation[[]Req, Batch[Res]] {
	return fanOut[Req, Res]{op, cmp.Or(concurrency, 4)}
}

type fanOut[Req, Res any] struct {
	op          Operation[Req, Res]
	concurrency int
}

func (f fanOut[Req, Res]) Do(ctx context.Context, requests []Req) (batch Batch[Res], err error) {
	within := func(int) context.Context { return ctx }
	if f.concurrency < 0 {
		err = &Error{Kind: ErrInvalidRequest, Message: "FanOut cannot do a negative number of requests at once"}
	} else if run, durable := ctx.Value(ctxkey.Journal{}).(interface {
		Fan(ctx context.Context, count int) (func(int) context.Context, error)
	}); durable {
		within, err = run.Fan(ctx, len(requests))
	}

	var stop atomic.Pointer[error]
	if err != nil {
		stop.Store(new(err))
	}
	batch.Items = make([]Item[Res], len(requests))
	inParallel(len(requests), max(f.concurrency, 1), func(i int) {
		item := &batch.Items[i]
		if stopped := stop.Load(); stopped != nil {
			item.Err = *stopped
			return
		}
		if item.Err = ctxerr.Of(ctx); item.Err == nil {
			item.Result, item.Err = f.op.Do(within(i), requests[i])
		}
		if _, signalled := errors.AsType[interface {
			error
			Signal()
		}](item.Err); signalled || item.Err != nil && ctx.Err() != nil {
			stop.CompareAndSwap(nil, new(item.Err))
		}
	})
	for i := range batch.Items {
		if billed, ok := any(&batch.Items[i].Result).(Billed); ok {
			batch.Usage = batch.Usage.Add(*billed.Spent())
		}
	}
	if stopped := stop.Load(); stopped != nil {
		return batch, *stopped
	}
	return batch, nil
}

// inParallel does the work for each index. A panic in it, or the exit of its goroutine,
// stops the rest and is the caller's panic.
func inParallel(count, concurrency int, work func(int)) {
	var next atomic.Int64
	var panicked atomic.Pointer[any]
	var workers sync.WaitGroup
	for range min(count, concurrency) {
		workers.Go(func() {
			returned := false
			defer func() {
				if value := recover(); !returned {
					if value == nil {
						value = "an operation's goroutine exited"
					}
					panicked.CompareAndSwap(nil, &value)
				}
			}()
			for i := int(next.Add(1)) - 1; i < count && panicked.Load() == nil; i = int(next.Add(1)) - 1 {
				work(i)
			}
			returned = true
		})
	}
	workers.Wait()
	if value := panicked.Load(); value != nil {
		panic(*value)
	}
}
