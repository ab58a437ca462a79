package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
)

// Polling says how to wait for a job. The zero value is ready to use.
type Polling struct {
	// Interval is the time between polls. By default it doubles from 2 seconds to 30.
	Interval time.Duration
	// OutageTimeout is how long polls may keep failing with errors that pass. The default is 10 minutes.
	OutageTimeout time.Duration
	// Timeout is the longest wait. The default is 5 days.
	Timeout time.Duration
	// OnProgress is told of each poll, on the goroutine that waits.
	OnProgress func(Progress)
}

// Progress is what a poll found. One that failed has Err, beside what was known before.
type Progress struct {
	Ticket      Ticket
	Status      JobStatus
	Done, Total int
	Err         error
}

// JobError is a wait that came to no result. Unless its Status has ended, the job goes
// on, and can be waited for again.
type JobError struct {
	Ticket Ticket
	Status JobStatus
	// Reason is the service's, for a job that has ended. Err is why any other was given up.
	Reason string
	Err    error
}

// Error names the job, and says what became of it.
func (e *JobError) Error() string {
	if e.Err != nil {
		return fmt.Sprintf("waiting for job %s: %v", e.Ticket, e.Err)
	}
	return fmt.Sprintf("job %s ended as %s: %s", e.Ticket, e.Status, cmp.Or(e.Reason, "no reason was given"))
}

// Unwrap returns Err.
func (e *JobError) Unwrap() error { return e.Err }

// Wait polls a job until it has ended, and returns its last state. With a nil error that
// has a Result; any other is a [*JobError]. A durable run that is asked to stop suspends
// here at once, and comes back to the same job.
func Wait[Req, Res any](ctx context.Context, remote Remote[Req, Res], ticket Ticket, p Polling) (job Job[Res], err error) {
	job = Job[Res]{Ticket: ticket, Status: JobPending}
	if min(p.Interval, p.OutageTimeout, p.Timeout) < 0 {
		return job, &JobError{Ticket: ticket, Status: job.Status, Err: &Error{Kind: ErrInvalidRequest, Message: "a time in Polling is negative"}}
	}
	poll := func(ctx context.Context) error {
		return p.until(ctx, func() (Progress, error) {
			now, err := remote.Poll(ctx, ticket)
			if s := now.Status; err == nil && s != JobPending && s != JobRunning && !s.Ended() {
				err = &Error{Kind: ErrBadResponse, Message: fmt.Sprintf("the job has the unknown status %q", s)}
			}
			if err == nil {
				job = now
			}
			return Progress{ticket, job.Status, job.Done, job.Total, err}, err
		})
	}
	if run, durable := ctx.Value(ctxkey.Journal{}).(interface {
		Idle(context.Context, func(context.Context) error) error
	}); durable {
		err = run.Idle(ctx, poll)
	} else {
		err = poll(ctx)
	}
	if err == nil && job.Status == JobCompleted && job.Result == nil {
		err = ErrNoResult
	}
	if err != nil || job.Status != JobCompleted {
		return job, &JobError{ticket, job.Status, job.Reason, err}
	}
	return job, nil
}

// until gives up with an error that is not retryable, since whoever repeated the whole
// operation would buy the job again.
func (p Polling) until(ctx context.Context, poll func() (Progress, error)) error {
	patience, limit := cmp.Or(p.OutageTimeout, 10*time.Minute), cmp.Or(p.Timeout, 5*24*time.Hour)
	began := time.Now()
	var failingSince time.Time
	for delay := cmp.Or(p.Interval, 2*time.Second); ; delay = cmp.Or(p.Interval, min(2*delay, 30*time.Second)) {
		found, err := poll()
		if ended := ctxerr.Of(ctx); ended != nil && err != nil {
			return ended
		}
		if p.OnProgress != nil {
			p.OnProgress(found)
		}
		pause := delay
		switch e, typed := errors.AsType[*Error](err); {
		case err == nil && found.Status.Ended():
			return nil
		case err == nil:
			failingSince = time.Time{}
		case !typed || !e.Retryable:
			return err
		default:
			failingSince, pause = cmp.Or(failingSince, time.Now()), max(delay, e.RetryAfter)
			if time.Since(failingSince) >= patience || e.RetryAfter > patience {
				return &Error{Kind: e.Kind, Message: fmt.Sprintf("no poll succeeded within %v (Polling.OutageTimeout): %v", patience, err), Err: err}
			}
		}
		left := limit - time.Since(began)
		if left <= 0 {
			return &Error{Kind: ErrTimeout, Message: fmt.Sprintf("it has not ended after %v (Polling.Timeout)", limit)}
		}
		if err := ctxerr.Sleep(ctx, min(pause, left)); err != nil {
			return err
		}
	}
}

// Await returns remote as a plain operation, which starts a job and waits for it. That is
// [Capable] if remote is.
func Await[Req, Res any](remote Remote[Req, Res], p Polling) Operation[Req, Res] {
	op := awaited[Req, Res]{remote, p}
	if capable, ok := remote.(Capable); ok {
		return struct {
			awaited[Req, Res]
			Capable
		}{op, capable}
	}
	return op
}

type awaited[Req, Res any] struct {
	remote  Remote[Req, Res]
	polling Polling
}

func (a awaited[Req, Res]) Do(ctx context.Context, req Req) (res Res, err error) {
	job, err := a.remote.Start(ctx, req)
	usage := job.Usage
	if err == nil {
		if job, err = Wait(ctx, a.remote, job.Ticket, a.polling); job.Status.Ended() {
			calls := max(usage.ModelCalls, job.Usage.ModelCalls) // the start counts refused attempts too
			usage = job.Usage
			usage.ModelCalls = calls
		}
	}
	if job.Result != nil {
		res = *job.Result
	}
	if billed, ok := any(&res).(Billed); ok {
		*billed.Spent() = usage
	}
	return res, err
}
