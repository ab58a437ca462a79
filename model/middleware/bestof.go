package middleware

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// BestOf makes each call n times, at most concurrency of them at once, and returns the
// result whose index choose returns. All are billed, and the usage is their sum with
// whatever choose spends. A stream gets the winner in one piece.
//
// Choose sees those that succeeded, in a fixed order. The call fails if there are none, or
// if one ends in a [run.Signal], a cancellation, a denial or a panic.
func BestOf[Req, Res any](n, concurrency int, choose func(ctx context.Context, req Req, candidates []Res) (int, error)) Layer {
	switch {
	case choose == nil:
		return misfit{"BestOf", errNilFunction}
	case n < 1 || concurrency < 1:
		return misfit{"BestOf", errors.New("n and concurrency must be at least 1")}
	}
	return bestOfLayer[Req, Res]{n, min(n, concurrency), choose}
}

type bestOfLayer[Req, Res any] struct {
	n, concurrency int
	choose         func(context.Context, Req, []Res) (int, error)
}

func (bestOfLayer[Req, Res]) name() string { return "BestOf for " + signature[Req, Res]() }

func bestOf[Req, Res, E any](l bestOfLayer[Req, Res], s *stack[Req, Res, E], next handler[Req, Res, E]) handler[Req, Res, E] {
	return func(ctx context.Context, req Req, _ func(E) bool) (none Res, _ error) {
		place := s.place(ctx, "best")
		results, errs := l.gather(ctx, func(i int) (res Res, err error) {
			defer engine.Recover(&err)
			// A place of its own keeps each candidate's index in a replay.
			return next(place.At(strconv.Itoa(i+1)).Within(ctx), req, nil)
		})

		var total model.Usage
		var ended error
		candidates := make([]Res, 0, l.n)
		for i, err := range errs {
			total = total.Add(usageOf(results[i]))
			if err == nil {
				candidates = append(candidates, results[i])
			} else if final(err) && (ended == nil || is[run.Signal](err) && !is[run.Signal](ended)) {
				ended = err
			}
		}
		none = plus(none, total)
		if ended = cmp.Or(ended, ctxerr.Of(ctx)); ended != nil {
			return none, ended
		}
		if len(candidates) == 0 {
			return none, fmt.Errorf("middleware: all %d candidates failed, the first with: %w", l.n, errs[0])
		}
		best, err := l.choose(ctx, req, candidates)
		switch {
		case err != nil:
			return none, fmt.Errorf("middleware: choosing among %d candidates: %w", len(candidates), err)
		case best < 0 || best >= len(candidates):
			return none, fmt.Errorf("middleware: the policy of BestOf chose index %d of %d candidates", best, len(candidates))
		}
		*spent(&candidates[best]) = total
		return candidates[best], nil
	}
}

var errNotMade = errors.New("the call was not made")

// gather begins no more calls after a final error. It lets those in flight end, since one
// that is cancelled is billed all the same, and its cost is then unknown.
func (l bestOfLayer[Req, Res]) gather(ctx context.Context, call func(i int) (Res, error)) ([]Res, []error) {
	results, errs := make([]Res, l.n), make([]error, l.n)
	for i := range errs {
		errs[i] = errNotMade
	}
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range l.concurrency {
		workers.Go(func() {
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= l.n {
					return
				}
				if results[i], errs[i] = call(i); final(errs[i]) {
					taken.Add(int64(l.n))
				}
			}
		})
	}
	workers.Wait()
	return results, errs
}
