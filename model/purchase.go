package model

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/internal/watch"
)

// Purchase is what the gate needs to know of a [Call] that starts a job.
type Purchase struct {
	// Calls is how many model calls the job counts as, and at least 1.
	Calls int
	// Chats, for a batch of them, take the place of the call's Bound. The gate may tighten each.
	Chats []*Request
	// Hold names the job in the books. [BuyJob] sets it.
	Hold string
}

// keeper is a journal, or a node that may be retried: what remembers the jobs that were bought.
type keeper interface {
	StartJob(ctx context.Context, operation string, req any, start func(context.Context) (Ticket, Usage, error)) (Ticket, Usage, error)
}

// StartJob goes around the whole of an adapter's Start, with all its attempts. If a run
// has started the job before it was resumed, or a node before it was retried, StartJob
// returns that job. Otherwise it runs start, which calls [BuyJob] for each attempt.
func StartJob[Res any](ctx context.Context, operation string, req any, start func(context.Context) (Ticket, Usage, error)) (job Job[Res], err error) {
	k, kept := ctx.Value(ctxkey.Journal{}).(keeper)
	if !kept {
		k, kept = ctx.Value(ctxkey.Shelf{}).(keeper)
	}
	if kept {
		job.Ticket, job.Usage, err = k.StartJob(ctx, operation, req, start)
	} else {
		job.Ticket, job.Usage, err = start(ctx)
	}
	if job.Ticket != "" {
		job.Status = JobPending
	}
	return job, err
}

// BuyJob takes one attempt to start a job through the gate, where its bound stays held
// until [EndJob]. send returns the name by which the adapter will poll the job. Its error
// must match [ErrOutcomeUnknown] unless it is certain that no job began.
//
// An adapter that calls it gives its [Remote] a method ReportsAttempts(), or middleware
// around [Await] takes that for one which passes no gate.
//
// A ticket beside an error is that of a job which began as the budget ran out.
func BuyJob(ctx context.Context, call Call, send func(context.Context) (name string, err error)) (ticket Ticket, usage Usage, err error) {
	var job Purchase
	if call.Job != nil {
		job = *call.Job
	}
	job.Calls, job.Hold, call.Job = max(job.Calls, 1), rand.Text(), &job
	attempt, err := BeginCall(ctx, call)
	if err != nil {
		return "", usage, err
	}
	// Deferred, because a panic may come after the job was bought.
	defer func() {
		err = attempt.Settle(&Response{Usage: usage, ID: string(ticket), Model: call.Model}, err)
	}()
	if err := ctxerr.Of(ctx); err != nil {
		return "", usage, err
	}
	usage = Usage{ModelCalls: job.Calls, UnpricedCalls: job.Calls}
	name, err := send(ctx)
	switch {
	case err == nil:
		ticket = Ticket(name + "#" + job.Hold)
	case !errors.Is(err, ErrOutcomeUnknown):
		usage = Usage{ModelCalls: 1, Cost: money.Zero()}
	}
	return ticket, usage, err
}

// EndJob is called by an adapter's Poll each time that it finds a job ended. The usage
// lands once on whatever holds the job in this process, and on the named budgets of ctx.
func EndJob(ctx context.Context, ticket Ticket, status JobStatus, usage Usage) {
	_, hold := ticket.split()
	if hold == "" {
		return
	}
	job := Job[struct{}]{Ticket: ticket, Status: status, Usage: usage}
	if guard, ok := ctx.Value(ctxkey.Guard{}).(interface {
		EndJob(ctx context.Context, hold string, job Job[struct{}])
	}); ok {
		guard.EndJob(ctx, hold, job)
	}
	watch.Tell(hold, job)
}
