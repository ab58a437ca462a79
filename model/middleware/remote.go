package middleware

import (
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/model"
)

// Remote returns remote with layers of their own around Start and Poll. They see a
// [model.Job] as the result, and those of Poll a [model.Ticket] as the request. The result
// is [model.Capable] exactly if remote is.
//
// A job is bought once: [Failover] and [BestOf] are refused, and [Retry] repeats only a
// start that is known not to have gone through.
func Remote[Req, Res any](remote model.Remote[Req, Res], start, poll []Layer) (model.Remote[Req, Res], error) {
	var w wrappedRemote[Req, Res]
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

func wrapJob[Remote, Req, Job any](remote Remote, r role, layers []Layer, method func(Remote, context.Context, Req) (Job, error)) (model.Func[Req, Job], error) {
	s := &stack[Req, Job, model.Piece[Job]]{client: remote, plain: true, role: r}
	h, err := s.build(layers, func() handler[Req, Job, model.Piece[Job]] {
		return func(ctx context.Context, req Req, _ func(model.Piece[Job]) bool) (Job, error) {
			return method(remote, ctx, req)
		}
	})
	return h.do, err
}

type wrappedRemote[Req, Res any] struct {
	start model.Func[Req, model.Job[Res]]
	poll  model.Func[model.Ticket, model.Job[Res]]
}

func (w wrappedRemote[Req, Res]) Start(ctx context.Context, req Req) (model.Job[Res], error) {
	return w.start(ctx, req)
}

func (w wrappedRemote[Req, Res]) Poll(ctx context.Context, ticket model.Ticket) (model.Job[Res], error) {
	return w.poll(ctx, ticket)
}
