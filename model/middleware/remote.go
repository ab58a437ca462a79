package middleware

import (
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

// Remote returns remote with layers of their own around Start and Poll. They see a
// [model.Job] as the result, and those of Poll a [model.Ticket] as the request. The result
// is [model.Capable] exactly if remote is.
//
// A job is bought once: [Failover] and [BestOf] are refused, and [Retry] repeats only a
// start that is known not to have gone through.
func Remote[Req, Res any](remote model.Remote[Req, Res], start, poll []Layer) (model.Remote[Req, Res], error) {
	w := wrappedRemote[Req, Res]{inner: remote}
	var err error
	if w.start, err = wrapJob(remote, starting, start, model.Remote[Req, Res].Start); err != nil {
		return nil, fmt.Errorf("%w (around Start)", err)
	}
	if w.poll, err = wrapJob(remote, polling, poll, model.Remote[Req, Res].Poll); err != nil {
		return nil, fmt.Errorf("%w (around Poll)", err)
	}
	if can, capable := remote.(model.Capable); capable {
		return &struct {
			wrappedRemote[Req, Res]
			model.Capable
		}{w, can}, nil
	}
	return &w, nil
}

func wrapJob[Remote, Req, Job any](remote Remote, r role, layers []Layer, method func(Remote, context.Context, Req) (Job, error)) (func(context.Context, Req) (Job, error), error) {
	s := &stack[Req, Job, model.Piece[Job]]{client: remote, plain: true, role: r}
	h, err := s.build(layers, func() handler[Req, Job, model.Piece[Job]] {
		return func(ctx context.Context, req Req, _ func(model.Piece[Job]) bool) (Job, error) {
			return method(remote, ctx, req)
		}
	})
	if r != starting || !s.branches {
		return h.do, err
	}
	// A durable run knows the attempts by their request, since concurrent starts come in any order.
	return func(ctx context.Context, req Req) (none Job, err error) {
		slot := journal.From(ctx)
		if slot != nil {
			if slot, err = slot.Call(ctx, "start", journal.DigestOf(req)); err != nil {
				return none, err
			}
		}
		return h.do(slot.Within(ctx), req)
	}, err
}

type wrappedRemote[Req, Res any] struct {
	inner model.Remote[Req, Res] // for the harness and privacyOf, which look into wrappers
	start func(context.Context, Req) (model.Job[Res], error)
	poll  func(context.Context, model.Ticket) (model.Job[Res], error)
}

func (w wrappedRemote[Req, Res]) Start(ctx context.Context, req Req) (model.Job[Res], error) {
	return w.start(ctx, req)
}

func (w wrappedRemote[Req, Res]) Poll(ctx context.Context, ticket model.Ticket) (model.Job[Res], error) {
	return w.poll(ctx, ticket)
}
