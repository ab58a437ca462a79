package journal

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/internal/watch"
	"github.com/agentmesh/agentmesh/model"
)

// purchase is a job that was bought, or may have been.
type purchase struct {
	request, hold string
	calls         int

	mu     sync.Mutex
	ticket model.Ticket // empty while the outcome of its start is unknown
	status model.JobStatus
	end    *watch.Watch
	// declined is set once a person has said not to send a lost start again. Only whoever
	// has taken the purchase uses it.
	declined error
}

func (p *purchase) state() (model.Ticket, model.JobStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ticket, p.status
}

func (p *purchase) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
}

// failed reports whether the job has ended with nothing to show.
func (p *purchase) failed() bool {
	_, status := p.state()
	return status.Ended() && status != model.JobCompleted
}

func holdOf(ticket model.Ticket) string { return strings.TrimPrefix(string(ticket), ticket.Name()+"#") }

var (
	errStartUnknown = &model.Error{Kind: model.ErrOutcomeUnknown, Message: "an earlier start of this job may have bought it, so it is not sent again"}
	errOtherJob     = &model.Error{Kind: model.ErrInvalidRequest, Message: "the job of an earlier attempt is still running, and this attempt asks for another; " +
		"make the request in an earlier node, or set RetryConfig.RepeatWrites"}
)

// Shelf is the context of work that may be retried, with or without a journal. It keeps the
// jobs that one attempt has bought for the next.
type Shelf struct {
	context.Context
	// lenient lets an attempt buy other jobs while those of the last are running.
	lenient bool

	mu            sync.Mutex
	bought, spare []*purchase
}

// Keep returns the shelf for the attempts of some work in ctx.
func Keep(ctx context.Context, lenient bool) *Shelf { return &Shelf{Context: ctx, lenient: lenient} }

// Value makes s the shelf of its context.
func (s *Shelf) Value(key any) any {
	if _, ours := key.(ctxkey.Shelf); ours {
		return s
	}
	return s.Context.Value(key)
}

// shelfOf returns nil where nothing is retried, which put and take allow.
func shelfOf(ctx context.Context) *Shelf {
	s, _ := ctx.Value(ctxkey.Shelf{}).(*Shelf)
	return s
}

// Again begins an attempt, which is offered all that has been bought. It takes a nil shelf.
func (s *Shelf) Again() {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.spare = slices.Clone(s.bought)
	}
}

// put notes that the attempts under way have p.
func (s *Shelf) put(p *purchase) {
	for ; s != nil && p != nil; s = shelfOf(s.Context) {
		s.mu.Lock()
		if i := slices.Index(s.spare, p); i >= 0 {
			s.spare = slices.Delete(s.spare, i, i+1)
		} else if !slices.Contains(s.bought, p) {
			s.bought = append(s.bought, p)
		}
		s.mu.Unlock()
	}
}

// take returns the job that an earlier attempt bought with this request, unless that has
// failed. Before another is bought, those that are running must all have been taken, for
// which it waits a little, as a replay does.
func (s *Shelf) take(ctx context.Context, request string) (*purchase, error) {
	for left, since := -1, time.Now(); ; {
		p, running := s.find(request)
		switch {
		case p != nil || running == 0:
			s.put(p)
			return p, nil
		case running != left:
			left, since = running, time.Now()
		case time.Since(since) > replayPatience:
			return nil, new(*errOtherJob)
		}
		if err := ctxerr.Sleep(ctx, 5*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

func (s *Shelf) find(request string) (found *purchase, running int) {
	for ; s != nil && found == nil; s = shelfOf(s.Context) {
		s.mu.Lock()
		for i, p := range s.spare {
			if p.request == request && !p.failed() {
				found, s.spare = p, slices.Delete(s.spare, i, i+1)
				break
			}
			if _, status := p.state(); !status.Ended() && !s.lenient {
				running++
			}
		}
		s.mu.Unlock()
	}
	return found, running
}

// StartJob is the shelf in its role for [model.StartJob], in a run with no journal.
func (s *Shelf) StartJob(ctx context.Context, operation string, req any, start func(context.Context) (model.Ticket, model.Usage, error)) (model.Ticket, model.Usage, error) {
	request := DigestOf(operation, req).String()
	if p, err := s.take(ctx, request); err != nil {
		return "", model.Usage{}, err
	} else if p != nil {
		if ticket, _ := p.state(); ticket != "" {
			return ticket, jobs.Unpriced(p.calls), nil
		}
		return "", model.Usage{}, new(*errStartUnknown)
	}
	ticket, usage, err := start(ctx)
	p := &purchase{request: request, calls: usage.UnpricedCalls, ticket: ticket, status: model.JobPending}
	if ticket != "" {
		p.end = jobs.Expect(holdOf(ticket), jobs.Unpriced(p.calls), func(end jobs.End) { p.change(func() { p.status = end.Status }) })
	}
	if ticket != "" || errors.Is(err, model.ErrOutcomeUnknown) {
		s.put(p)
	}
	return ticket, usage, err
}
