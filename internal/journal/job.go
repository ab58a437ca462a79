package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/model"
)

// Job is the data of [KindJob] and [KindJobEnd].
type Job struct {
	Hold   string          `json:"hold"`
	Ticket model.Ticket    `json:"ticket,omitempty"`
	Status model.JobStatus `json:"status,omitempty"`
	// Usage is what an end adds to what was counted.
	Usage model.Usage `json:"usage,omitzero"`
}

// Doubt asks a person what became of the start of a job, and pauses the run until they have
// said. Package harness sets it.
var Doubt func(ctx context.Context, s *Slot, hold, operation string) (name string, again bool, err error)

// StartJob is the slot in its role for [model.StartJob].
func (s *Slot) StartJob(ctx context.Context, operation string, req any, start func(context.Context) (model.Ticket, model.Usage, error)) (ticket model.Ticket, usage model.Usage, err error) {
	request := DigestOf(operation, req)
	if s, err = s.Call(ctx, "job "+operation, request); err != nil {
		return "", usage, err
	}
	if refused, err := s.Result(ctx); err != nil {
		return "", usage, err
	} else if refused != nil {
		usage, err = Value[model.Usage](s, refused)
		return "", usage, cmp.Or(err, refused.Err.Err())
	}
	p := s.job
	if p == nil {
		if p, err = shelfOf(ctx).take(ctx, request.String()); err != nil {
			return "", usage, err
		}
	}
	if p != nil {
		if ticket, err = s.adopt(ctx, operation, p); ticket != "" || err != nil {
			return ticket, jobs.Unpriced(p.calls), err
		}
	}
	if err := Proceed(ctx); err != nil {
		return "", usage, err
	}

	s.request, s.job = request.String(), nil
	ticket, usage, err = start(s.Within(ctx))
	shelfOf(ctx).put(s.job)
	switch {
	case ticket != "":
	case !Final(ctx, err):
		s.Interrupt()
	case s.job != nil && Doubt != nil:
		_, _, paused := Doubt(ctx, s, s.job.hold, operation)
		err = errors.Join(paused, err)
	case s.job == nil:
		spent, _ := json.Marshal(usage)
		err = cmp.Or(s.Commit(KindResult, Outcome{Value: spent, Err: ErrorOf(err)}), err)
	}
	return ticket, usage, err
}

// adopt makes p the job of s. It returns no ticket if a person has said to buy it again.
func (s *Slot) adopt(ctx context.Context, operation string, p *purchase) (model.Ticket, error) {
	ticket, _ := p.state()
	if ticket != "" && p == s.job {
		return ticket, nil
	}
	if ticket == "" {
		if Doubt == nil || p.declined != nil {
			return "", cmp.Or[error](p.declined, new(*errStartUnknown))
		}
		name, again, err := Doubt(ctx, s, p.hold, operation)
		switch {
		case errors.Is(err, model.ErrOutcomeUnknown):
			p.declined = err
			return "", err
		case err != nil:
			return "", err
		case again:
			// What the first may have cost stays held.
			p.change(func() { p.status = model.JobCancelled })
			s.Note(KindJobEnd, Job{Hold: p.hold, Status: model.JobCancelled})
			return "", nil
		}
		ticket = model.Ticket(model.Ticket(name).Name() + "#" + p.hold)
		p.change(func() { p.ticket = ticket })
	}
	return ticket, s.Commit(KindJob, Job{Hold: p.hold, Ticket: ticket})
}

// settleJob stores the ticket at once, since nothing else leads to what was bought.
func (a *attempt) settleJob(billed Charge, resp *model.Response, err error) error {
	s := a.slot
	if s.job = nil; resp.Usage.UnpricedCalls > 0 {
		s.job = &purchase{request: s.request, hold: a.charge.Hold, calls: a.charge.Calls, ticket: model.Ticket(resp.ID), status: model.JobPending}
		s.journal.expect(s.job, resp.Usage)
	}
	lost := s.Commit(KindBilled, billed)
	return cmp.Or(lost, a.Attempt.Settle(resp, err))
}

func (j *Journal) expectJobs(calls []*Call) {
	for _, c := range calls {
		if c.Hold != "" {
			j.expect(c.job, c.Line.Usage)
		}
	}
}

// expect notes the end of p. If that is never committed, the next poll will find it again.
func (j *Journal) expect(p *purchase, counted model.Usage) {
	closed := sync.OnceFunc(func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.openJobs--
	})
	end := jobs.Expect(p.hold, counted, func(end jobs.End) {
		p.change(func() { p.status = end.Status })
		closed()
		j.Root.Note(KindJobEnd, Job{Hold: p.hold, Status: end.Status, Usage: end.Difference})
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	j.watches, j.openJobs = append(j.watches, end), j.openJobs+1
}

// addPurchase takes an attempt to have bought its job, unless it is known to have been refused.
func (l *loader) addPurchase(s *Slot, c *Call) {
	if c.Line.Usage.UnpricedCalls == 0 {
		s.job, c.job, c.Hold = nil, nil, ""
		return
	}
	c.job = &purchase{request: c.charge.Request, hold: c.charge.Hold, calls: c.charge.Calls, ticket: model.Ticket(c.charge.Generation), status: model.JobPending}
	s.job, c.Hold, l.jobs[c.charge.Hold] = c.job, c.charge.Hold, c
}

func (l *loader) addJob(e *Entry) error {
	found, err := e.Decode[Job]()
	c := l.jobs[found.Hold]
	switch {
	case err != nil || c == nil || c.job == nil:
	case e.Kind == KindJob:
		e.Slot.job, c.job.ticket = c.job, found.Ticket
	default:
		c.job.status = found.Status
		if c.setUsage(c.Line.Usage.Add(found.Usage)); c.Line.Usage.UnpricedCalls == 0 {
			c.Hold = ""
		}
	}
	return err
}

// Ticket returns that of the job which c has bought, if it is known, and Reserved the bound of c.
func (c *Call) Ticket() (ticket model.Ticket, reserved Amount) {
	if c.job != nil {
		ticket, _ = c.job.state()
	}
	return ticket, c.charge.Reserved
}

// Idle runs a wait that costs nothing to take up again, and so ends with a hand-over.
func (s *Slot) Idle(ctx context.Context, wait func(context.Context) error) error {
	idle, release := engine.From(ctx).UntilHandOver(ctx)
	defer release()
	err := cmp.Or(Proceed(ctx), ctxerr.Of(idle))
	if err == nil {
		err = wait(idle)
	}
	if err != nil && idle.Err() != nil {
		s.Interrupt()
		if ctx.Err() == nil {
			return cmp.Or(Proceed(ctx), err)
		}
	}
	return err
}

// Fan gives each item of [model.FanOut] a slot, so that a replay has equal requests at their own indexes.
func (s *Slot) Fan(ctx context.Context, count int) (func(int) context.Context, error) {
	all, err := s.Open(ctx, "fan-out", DigestOf(count))
	if err != nil {
		return nil, fmt.Errorf("fan-out: %w", err)
	}
	return func(i int) context.Context { return all.At(strconv.Itoa(i)).Within(ctx) }, nil
}

// awaitsJob reports whether err is a wait that was given up for a job in the books. That is
// no outcome to record: a replay gets the same job from its start, and polls again.
func awaitsJob(err error) bool {
	job, ok := errors.AsType[*model.JobError](err)
	return ok && !job.Status.Ended() && job.Ticket.Name() != string(job.Ticket)
}

// HasJob reports whether an earlier process bought a job at or below s that has not failed.
// It takes a nil slot.
func (s *Slot) HasJob() (found bool) {
	if s != nil {
		s.walk(func(s *Slot) { found = found || s.job != nil && !s.job.failed() })
	}
	return found
}
