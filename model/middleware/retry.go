package middleware

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"path"
	"reflect"
	"strconv"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/retry"
	"github.com/agentmesh/agentmesh/model"
)

// RetryConfig says when and how often to repeat a call. The zero value is ready to use.
type RetryConfig struct {
	// When decides whether an error is worth another attempt. The default takes those that
	// are [model.Error.Retryable], and so none of a client that has other errors.
	When func(err error) bool
	// MaxAttempts counts the first attempt too. The default is 3.
	MaxAttempts int
	// InitialDelay doubles with each attempt, with jitter. The default is 500 ms.
	InitialDelay time.Duration
	// MaxDelay bounds the wait. If [model.Error.RetryAfter] asks for a longer one, the call
	// fails at once. The default is 1 minute.
	MaxDelay time.Duration
}

// Retry repeats a call that has failed. Whatever When says, it does not repeat one whose
// output has begun to reach the caller, one that may have started a job, or one that
// ended in a [run.Signal], a cancellation or a denial.
//
// The OpenRouter client retries by itself, and the two multiply.
func Retry(cfg RetryConfig) Layer {
	if cfg.MaxAttempts < 0 || cfg.InitialDelay < 0 || cfg.MaxDelay < 0 {
		return misfit{"Retry", errors.New("MaxAttempts, InitialDelay and MaxDelay cannot be negative")}
	}
	cfg.MaxAttempts = cmp.Or(cfg.MaxAttempts, 3)
	cfg.InitialDelay = cmp.Or(cfg.InitialDelay, 500*time.Millisecond)
	cfg.MaxDelay = cmp.Or(cfg.MaxDelay, time.Minute)
	if cfg.When == nil {
		cfg.When = func(err error) bool {
			e, ok := errors.AsType[*model.Error](err)
			return ok && e.Retryable
		}
	}
	return retryLayer(cfg)
}

type retryLayer RetryConfig

func (retryLayer) name() string { return "Retry" }

func retrying[Req, Res, E any](l retryLayer, s *stack[Req, Res, E], next handler[Req, Res, E]) handler[Req, Res, E] {
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		place, shown := s.place(ctx, "retry"), false
		show = noting(show, &shown)
		delays := retry.NewDelays(l.InitialDelay, l.MaxDelay)
		for n, total := resume(ctx, place); ; n++ {
			slot := place.At(strconv.Itoa(n))
			res, err := next(slot.Within(ctx), req, show)
			again := n < l.MaxAttempts && !shown && repeatable(ctx, slot, err) && (s.role != starting || neverStarted(res, err)) && l.When(err)
			if n > 1 {
				res = plus(res, total)
			}
			if again {
				total = usageOf(res)
				if err = delays.Wait(ctx, err); err == nil {
					continue
				}
			}
			return res, err
		}
	}
}

// resume returns the number of the last attempt that an earlier process began, or 1, and
// the usage of those before it.
func resume(ctx context.Context, place *journal.Slot) (last int, before model.Usage) {
	if last = 1; place == nil {
		return last, before
	}
	for attempt := range place.Recorded() {
		n, _ := strconv.Atoi(path.Base(attempt.Key()))
		last = max(last, n)
	}
	for attempt := range place.Recorded() {
		if attempt != place.At(strconv.Itoa(last)) {
			before = before.Add(recall(ctx, attempt))
		}
	}
	return last, before
}

// neverStarted reports whether err proves that no job was bought: the request was not sent,
// or the service turned it down. A gateway's error proves nothing.
func neverStarted[Job any](job Job, err error) bool {
	if usage := usageOf(job); usage.UnpricedCalls > 0 || usage.Cost.Sign() > 0 || hasTicket(job) {
		return false
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return true
	}
	if e, ok := errors.AsType[*model.Error](err); ok && e.Status != 0 {
		return e.Status/100 == 4 && e.Status != http.StatusRequestTimeout || e.Status == http.StatusServiceUnavailable
	}
	return errors.Is(err, model.ErrRateLimited) || errors.Is(err, ErrOpen) || errors.Is(err, errNoTurn)
}

func hasTicket(job any) bool { return !reflect.ValueOf(job).FieldByName("Ticket").IsZero() }
