package serve

import (
	"context"
	"errors"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// Cancel has a run end as cancelled, and its undos run, wherever it is at work and also if it
// is paused. It does not wait for that. A run that has ended is left as it is.
func (c *Client) Cancel(ctx context.Context, id string) (Run, error) {
	info, p, err := c.find(ctx, id)
	if err != nil || info.Status.Ended() {
		return runOf(info), err
	}
	// The wish is stored first, so that it holds whoever has the run or takes it up next.
	s, wish := c.server, document(cancelSpace, id, id, []byte("{}"))
	wish.Open, wish.Due = true, time.Now()
	if err := s.offer(ctx, wish); err != nil {
		return Run{}, err
	}
	if r := s.feeds.recording(id); r != nil {
		r.Cancel()
	}
	if err := c.wake(ctx, p, id); err != nil {
		return Run{}, err
	}
	return c.summary(ctx, id)
}

// heedCancellation cancels a run that is taken up against a stored wish.
func (r *recording) heedCancellation(ctx context.Context) error {
	wish, err := r.server.lookUp(ctx, cancelSpace, r.RunID)
	if wish.Open {
		r.Cancel()
	}
	if wish.Due.IsZero() {
		return err
	}
	// Were it to stay due, a run whose undo waits for a person would be taken up again and again.
	wish.Version, wish.Due = wish.Version+1, time.Time{}
	return r.server.offer(ctx, wish)
}

// watchCancellations finds the wishes that other servers have stored for the runs of this one.
func (s *Server) watchCancellations() {
	for ctxerr.Sleep(s.ctx, time.Second) == nil {
		for wish, err := range journal.Documents(s.ctx, s.store, run.DocumentFilter{Space: cancelSpace, OnlyOpen: true}) {
			if err == nil {
				err = s.fulfil(wish)
			}
			if err != nil && s.ctx.Err() == nil {
				s.report(err)
			}
		}
	}
}

func (s *Server) fulfil(wish run.Document) error {
	if r := s.feeds.recording(wish.RunID); r != nil {
		r.Cancel()
		return nil
	}
	info, err := s.store.Run(s.ctx, wish.RunID)
	if errors.Is(err, run.ErrNotFound) || err == nil && info.Status.Ended() {
		return s.offer(s.ctx, deletion(wish))
	}
	return err
}

// forgetCancellation drops a wish that came too late for a run that failed.
func (s *Server) forgetCancellation(ctx context.Context, id string) error {
	wish, err := s.lookUp(ctx, cancelSpace, id)
	if !wish.Open {
		return err
	}
	return s.offer(ctx, deletion(wish))
}
