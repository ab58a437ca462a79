package serve

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/run"
)

// launch is a start or a resume that a caller waits for. The run's recording finds it in the context.
type launch struct {
	id      string
	request []byte // the digest of an order with a key
	// done gets nil once this process has the run, and after that how the work ended.
	done chan error
}

type launchKey struct{}

// launch does the work in the background, and returns once it has its run or has failed to get it.
func (c *Client) launch(ctx context.Context, l *launch, do work) error {
	s := c.server
	release, err := s.runs.take(c.identity.Subject)
	if err != nil {
		return err
	}
	l.done = make(chan error, 2)
	if !s.spawn(func() {
		var err error
		defer func() { release(); l.done <- err }()
		defer run.Recover(&err) // of the host's functions
		ctx, cancel := context.WithCancel(context.WithValue(s.ctx, launchKey{}, l))
		defer cancel()
		err = do(ctx)
	}) {
		release()
		return run.ErrStopped
	}
	select {
	case err := <-l.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) resume(ctx context.Context, p served, id string, as harness.Identity) error {
	return c.launch(ctx, &launch{id: id}, func(ctx context.Context) error {
		_, err := p.resume(harness.WithIdentity(ctx, as), id)
		return err
	})
}

// Resume goes on with a run that is paused, suspended or failed, or whose process has died. It
// returns once this server has the run. One that is at work here, or has completed, is left as it is.
func (c *Client) Resume(ctx context.Context, id string) (Run, error) {
	info, p, err := c.find(ctx, id)
	switch {
	case err != nil:
	case info.Status == run.Cancelled:
		err = problem(http.StatusConflict, "the run was cancelled")
	case info.Status == run.Failed:
		err = c.server.forgetCancellation(ctx, id)
		fallthrough
	case info.Status != run.Completed && c.server.feeds.recording(id) == nil:
		if err == nil {
			err = c.resume(ctx, p, id, c.identity)
		}
	}
	if err != nil {
		return Run{}, explain(err)
	}
	return c.summary(ctx, id)
}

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
	if err := s.store.Commit(ctx, run.Batch{Documents: []run.Document{wish}}); err != nil && !errors.Is(err, run.ErrConflict) {
		return Run{}, err
	}
	if r := s.feeds.recording(id); r != nil {
		r.Cancel()
	} else if err := c.wake(ctx, p, id); err != nil {
		return Run{}, err
	}
	return c.summary(ctx, id)
}

// wake resumes a paused run at once. If it cannot for now, an adopter will.
func (c *Client) wake(ctx context.Context, p served, id string) error {
	info, err := c.server.store.Run(ctx, id)
	if err != nil || info.Status != run.Paused && info.Status != run.Suspended {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second) // another may have taken it just now
	defer cancel()
	if changed, ok := errors.AsType[*run.IncompatibleError](c.resume(ctx, p, id, harness.Identity{})); ok {
		return problem(http.StatusConflict, "this is recorded, but the run cannot go on: %v", changed)
	}
	return nil
}

// watchCancellations finds the wishes that other servers have stored for the runs of this one.
func (s *Server) watchCancellations() {
	for ctxerr.Sleep(s.ctx, time.Second) == nil {
		for wish, err := range s.documents(s.ctx, run.DocumentFilter{Space: cancelSpace, OnlyOpen: true}) {
			if err == nil {
				err = s.fulfil(wish.RunID)
			}
			if err != nil && s.ctx.Err() == nil {
				s.report(err)
			}
		}
	}
}

func (s *Server) fulfil(id string) error {
	if r := s.feeds.recording(id); r != nil {
		r.Cancel()
		return nil
	}
	info, err := s.store.Run(s.ctx, id)
	if errors.Is(err, run.ErrNotFound) || err == nil && info.Status.Ended() {
		return s.forgetCancellation(s.ctx, id)
	}
	return err
}

func (s *Server) forgetCancellation(ctx context.Context, id string) error {
	gone := run.Document{Space: cancelSpace, Key: id, Version: 2}
	if err := s.store.Commit(ctx, run.Batch{Documents: []run.Document{gone}}); !errors.Is(err, run.ErrConflict) {
		return err
	}
	return nil
}
