package middleware

import (
	"context"
	"errors"
	"time"

	"github.com/agentmesh/agentmesh/model"
)

// Observation is what can be told of a call without its content. It has no request, no
// result and no text of an error.
type Observation struct {
	// Name is the one that was given to [Observe].
	Name     string
	Status   Status
	Streamed bool
	// Kind is that of a failure, if it has one.
	Kind model.ErrorKind
	// Elapsed runs to the end of a stream, and so includes the time that its loop took.
	Elapsed time.Duration
	Usage   model.Usage
}

// Status is how far a call is.
type Status string

// A call is Started, and then exactly one of the others. A stream that its caller leaves
// before the result is Cancelled.
const (
	Started   Status = "started"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Observe tells observe when a call begins and when it has ended, on the call's goroutine.
func Observe(name string, observe func(context.Context, Observation)) Layer {
	if observe == nil {
		return misfit{"Observe", errNilFunction}
	}
	return observer{name, observe}
}

type observer struct {
	called string
	tell   func(context.Context, Observation)
}

func (observer) name() string { return "Observe" }

func observe[Req, Res, E any](l observer, next handler[Req, Res, E]) handler[Req, Res, E] {
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		o := Observation{Name: l.called, Status: Started, Streamed: show != nil}
		l.tell(ctx, o)
		o.Status = Failed // stands after a panic
		defer func(began time.Time) {
			o.Elapsed = time.Since(began)
			l.tell(ctx, o)
		}(time.Now())

		res, err := next(ctx, req, show)
		switch o.Usage = usageOf(res); {
		case err == nil:
			o.Status = Succeeded
		case errors.Is(err, context.Canceled):
			o.Status = Cancelled
		default:
			o.Kind = kindOf(err)
		}
		return res, err
	}
}
