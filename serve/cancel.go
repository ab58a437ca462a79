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
	if err := journal.WishCancelled(ctx, c.server.store, id); err != nil {
		return Run{}, err
	}
	if r := c.server.feeds.recording(id); r != nil {
		r.Cancel()
	}
	if err := c.wake(ctx, p, id); err != nil {
		return Run{}, err
	}
	return c.summary(ctx, id)
}

// watchCancellations finds the wishes that other servers have stored for the runs of this one.
func (s *Server) watchCancellations() {
	for ctxerr.Sleep(s.ctx, time.Second) == nil {
		for wish, err := range journal.Documents(s.ctx, s.store, run.DocumentFilter{Space: journal.CancelSpace, OnlyOpen: true}) {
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
		return journal.Offer(s.ctx, s.store, journal.Deletion(wish))
	}
	return err
}
