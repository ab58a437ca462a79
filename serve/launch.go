package serve

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/run"
)

// launch is a start or a resume that a caller waits for. The pipeline's tap finds it in the context.
type launch struct {
	// run is the run as the caller found it or, for a start, its id and its subject.
	run run.Info
	// origin is set for a start.
	origin *origin

	release func() // of its place in the quota
	// done gets nil once the run is under way, and after that how the work ended.
	done chan error
}

// origin is stored with a run that a server begins.
type origin struct {
	Identity harness.Identity `json:"identity"`
	// Digest is that of an order with a key.
	Digest string `json:"digest,omitempty"`
	// Hops counts the served runs that have led to this one.
	Hops int `json:"hops,omitempty"`
}

type launchKey struct{}

// launchOf returns nil for a run that other code, or an adopter, is working on.
func launchOf(ctx context.Context, runID string) *launch {
	if l, ok := ctx.Value(launchKey{}).(*launch); ok && l.run.ID == runID {
		return l
	}
	return nil
}

func launched(ctx context.Context, runID string) bool { return launchOf(ctx, runID) != nil }

// underWay lets the caller go, since this process or a cluster has its run. It reports whether there is one.
func underWay(ctx context.Context, runID string) bool {
	l := launchOf(ctx, runID)
	if l != nil {
		l.done <- nil
	}
	return l != nil
}

func founding(ctx context.Context, runID string) []run.Document {
	if l := launchOf(ctx, runID); l != nil {
		return []run.Document{document(originSpace, runID, runID, encode(l.origin))}
	}
	return nil
}

// launch does the work in the background, and returns once it has its run or has failed to get it.
// The run counts against the quota of its own subject, whoever has it go on.
func (s *Server) launch(ctx context.Context, l *launch, do work) error {
	release, err := s.runs.take(l.run.Subject)
	if err != nil {
		return err
	}
	l.release, l.done = sync.OnceFunc(release), make(chan error, 2)
	if !s.spawn(func() {
		var err error
		defer func() { l.release(); l.done <- err }()
		defer engine.Recover(&err) // of the host's functions
		ctx, cancel := context.WithCancel(context.WithValue(s.ctx, launchKey{}, l))
		defer cancel()
		if err = do(ctx); err != nil && s.ctx.Err() != nil {
			err = run.ErrStopped
		}
	}) {
		l.release()
		return run.ErrStopped
	}
	select {
	case err := <-l.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type governedKey struct{}

// govern returns ctx under what [Config.Govern] binds id to.
func (s *Server) govern(ctx context.Context, id harness.Identity) (_ context.Context, err error) {
	if s.cfg.Govern == nil {
		return ctx, nil
	}
	defer engine.Recover(&err)
	mark := new(int)
	if ctx = s.cfg.Govern(context.WithValue(ctx, governedKey{}, mark), id); ctx == nil || ctx.Value(governedKey{}) != mark {
		// The run would lose its subject, and could not be stopped.
		return nil, errors.New("the context that Config.Govern returns must derive from the one that it was given")
	}
	return ctx, nil
}

var errMovedOn = errors.New("the run has moved on meanwhile")

// readmit comes before any resume. A caller's holds only for the run as it found it: one that has
// failed or been cancelled since must not be set going again.
func (s *Server) readmit(ctx context.Context, info run.Info) (context.Context, error) {
	if l := launchOf(ctx, info.ID); l != nil && (l.run.Status != info.Status || !l.run.Updated.Equal(info.Updated)) {
		return nil, errMovedOn
	}
	began, err := s.read[origin](ctx, originSpace, info.ID)
	if err != nil || began == nil {
		return ctx, err
	}
	if ctx = remote.Served(ctx, began.Hops); s.cfg.Govern == nil {
		return ctx, nil
	}
	id := began.Identity
	if resumer, ok := harness.IdentityOf(ctx); !ok {
		ctx = harness.WithIdentity(ctx, id)
	} else if resumer.Subject == id.Subject {
		id = resumer
	}
	return s.govern(ctx, id)
}

// resume has this server go on with a run, unless another has been quicker.
func (c *Client) resume(ctx context.Context, p served, info run.Info) error {
	err := c.server.launch(ctx, &launch{run: info}, func(ctx context.Context) error {
		if c.identity.Subject == info.Subject { // who may have lost roles since
			ctx = harness.WithIdentity(ctx, c.identity)
		}
		_, err := p.resume(ctx, info.ID)
		return err
	})
	if errors.Is(err, errMovedOn) || errors.Is(err, run.ErrBusy) && info.Status != run.Failed {
		return nil
	}
	return err
}

// Resume goes on with a run that is paused, suspended or failed, or whose process has died. It
// returns once a server has the run. One that is at work, or has completed, is left as it is.
func (c *Client) Resume(ctx context.Context, id string) (Run, error) {
	info, p, err := c.find(ctx, id)
	if err == nil && info.Status == run.Failed {
		err = journal.ForgetWish(ctx, c.server.store, id)
	}
	switch {
	case err != nil, info.Status == run.Completed:
	case info.Status == run.Cancelled:
		err = problem(http.StatusConflict, "the run was cancelled")
	case info.Status != run.Running || c.server.feeds.recording(id) == nil:
		err = c.resume(ctx, p, info)
	}
	if err != nil {
		return Run{}, explain(err)
	}
	return c.summary(ctx, id)
}

// wake resumes a paused run at once. If it cannot for now, an adopter will.
func (c *Client) wake(ctx context.Context, p served, id string) error {
	info, _, err := c.find(ctx, id)
	if err != nil || info.Status != run.Paused && info.Status != run.Suspended {
		return err
	}
	if changed, ok := errors.AsType[*run.IncompatibleError](c.resume(ctx, p, info)); ok {
		return problem(http.StatusConflict, "this is recorded, but the run cannot go on: %v", changed)
	}
	return nil
}
