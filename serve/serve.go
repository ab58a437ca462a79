// Package serve puts durable pipelines behind HTTP.
//
// A [Server] is an http.Handler that starts, lists, cancels and resumes runs, streams
// their events, and takes decisions on their pauses. It describes itself at
// /openapi.json, and can serve an inspector for the browser.
//
// It is closed by default. The host says who makes each request, a subject sees only
// its own runs, and all else takes one of the [Permissions]. A [Client] is the same
// service for one caller in Go.
//
// All that a server knows is in the store, so any number of them can share one.
//
// # Other protocols
//
// Packages a2a and mcp put other protocols in front of a server. Only such a front needs
// [Server.Guard] to admit its requests, [Server.Problem] and [Server.Refuse] to answer with an
// error, [Client.Note] to remember something of a run, and [Client.Watch] to report progress.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// Config describes a server. It needs Identify and Endpoints.
type Config struct {
	// Endpoints are the pipelines to serve, which must all have one store.
	Endpoints []Endpoint
	// Identify says who makes a request. A run belongs to the Subject, which must therefore be
	// unique across tenants, as "acme/ann" is. An error, or an identity with no Subject, is
	// answered with 401; return a [*Problem] for another answer.
	Identify func(*http.Request) (harness.Identity, error)
	// Permit says what a caller may do beyond starting, following, cancelling and resuming
	// its own runs. By default that is nothing.
	Permit func(harness.Identity) Permissions

	// Budget limits each run. A caller can ask for less.
	Budget harness.Budget
	// Govern adds to the context of a run what binds its subject, such as a policy, an approver or
	// a named budget. It is asked again at each resume, when it can only narrow what it gave at first.
	Govern func(context.Context, harness.Identity) context.Context

	// MaxRuns is how many runs callers may have at work in this server, and MaxRunsPerSubject
	// how many of them one caller. The defaults are 1,000 and 100. Ten times as many streams
	// of events may be open.
	MaxRuns, MaxRunsPerSubject int
	// MaxBodyBytes limits a request's body. The default is 1 MiB.
	MaxBodyBytes int

	// TrustedOrigins, such as "https://app.example.com", are other sites whose pages may make
	// requests that change something. The headers of CORS are the host's to add.
	TrustedOrigins []string

	// Inspector serves the page for browsers at the root. It holds no data, and so needs
	// no identity. Notice is shown on it, such as that the models are stand-ins.
	Inspector bool
	Notice    string
	// Ready, if set, keeps the server from taking up stored runs until it is closed.
	Ready <-chan struct{}
	// OnError is told what callers are not: the cause of a 500, and why a run could not be
	// taken up. The default is slog's. It is called concurrently.
	OnError func(error)
}

// Server serves pipelines. It is safe for concurrent use.
type Server struct {
	cfg       Config
	store     run.Store
	endpoints map[string]*Endpoint
	handler   http.Handler
	origins   http.CrossOriginProtection

	ctx           context.Context // of every run
	stop          context.CancelCauseFunc
	runs, streams *quota
	feeds         feeds
	untap         []func()
	fronts        sync.Map // *http.Server to a func() context.Context that ends as that shuts down

	mu      sync.Mutex // orders the start of work against Close
	working sync.WaitGroup
}

// New returns a server, which the caller must close. Every run gets the values of ctx,
// such as a policy provider or an approver, and the end of ctx is no end of the server.
//
// The server records each durable run of its pipelines from now on, also one that other
// code starts. It resumes those that nobody is working on, as a mesh.Adopter does.
func New(ctx context.Context, cfg Config) (*Server, error) {
	cfg.MaxRuns, cfg.MaxRunsPerSubject = cmp.Or(cfg.MaxRuns, 1000), cmp.Or(cfg.MaxRunsPerSubject, 100)
	cfg.MaxBodyBytes, cfg.Endpoints = cmp.Or(cfg.MaxBodyBytes, 1<<20), slices.Clone(cfg.Endpoints)
	streamsFor := func(runs int) int { return 10 * min(runs, math.MaxInt/10) }
	s := &Server{
		cfg: cfg, endpoints: map[string]*Endpoint{},
		runs:    newQuota("runs at work", cfg.MaxRuns, cfg.MaxRunsPerSubject),
		streams: newQuota("open streams", streamsFor(cfg.MaxRuns), streamsFor(cfg.MaxRunsPerSubject)),
	}
	s.ctx, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := s.open(); err != nil {
		return nil, errors.Join(fmt.Errorf("serve: %w", err), s.Close())
	}
	adopter := mesh.Adopter{Interval: time.Second, OnError: s.adoptionFailed}
	for _, e := range cfg.Endpoints {
		adopter.Pipelines = append(adopter.Pipelines, e.pipeline)
	}
	s.working.Go(func() {
		if cfg.Ready != nil {
			select {
			case <-cfg.Ready:
			case <-s.ctx.Done():
			}
		}
		adopter.Run(s.ctx)
	})
	s.working.Go(s.watchCancellations)
	return s, nil
}

func (s *Server) open() (err error) {
	_, identified := harness.IdentityOf(s.ctx)
	switch cfg := &s.cfg; {
	case identified:
		return errors.New("the context has an identity, to which the runs of every caller would belong")
	case cfg.Identify == nil:
		return errors.New("Config.Identify is needed: a server is never open to all by default")
	case len(cfg.Endpoints) == 0:
		return errors.New("there is no pipeline to serve")
	case min(cfg.MaxRuns, cfg.MaxRunsPerSubject, cfg.MaxBodyBytes) < 0:
		return errors.New("a limit is negative; leave it zero for the default")
	}
	for i := range s.cfg.Endpoints {
		if err := s.add(&s.cfg.Endpoints[i]); err != nil {
			return err
		}
	}
	s.handler, err = s.newHandler()
	return err
}

func (s *Server) add(e *Endpoint) error {
	if e.pipeline == nil {
		return cmp.Or(e.err, errors.New("make each Endpoint with Pipeline or PipelineAs"))
	}
	name, store := e.pipeline.Name(), e.pipeline.Store()
	switch s.store = cmp.Or(s.store, store); {
	case store == nil:
		return fmt.Errorf("pipeline %q has no store, where its runs would be kept; compile it with mesh.WithStore, or provide a run.Store to fx", name)
	case store != s.store:
		return fmt.Errorf("pipeline %q has another store than the first; give each store a server of its own", name)
	case s.endpoints[name] != nil:
		return fmt.Errorf("two pipelines are named %q", name)
	}
	if err := e.prepare(); err != nil {
		return fmt.Errorf("pipeline %q: %w", name, err)
	}
	untap, ok := e.pipeline.tap(s)
	if !ok {
		return fmt.Errorf("pipeline %q has a server already", name)
	}
	s.endpoints[name], s.untap = e, append(s.untap, untap)
	return nil
}

// ServeHTTP answers a request. To serve below a path, use http.StripPrefix.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Close ends the streams of events, and suspends the runs that the server is working on, for
// another to take up. Calls that are in flight are cut off, unless the pipelines' run.Host has
// been drained first.
func (s *Server) Close() error {
	s.mu.Lock()
	s.stop(run.ErrSuspended)
	s.mu.Unlock()
	s.working.Wait()
	for _, untap := range s.untap {
		untap()
	}
	return nil
}

// spawn runs work unless the server has closed.
func (s *Server) spawn(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.working.Go(work)
	return true
}

func (s *Server) report(err error) {
	if s.cfg.OnError == nil {
		slog.Error("agentmesh serve", "error", err)
		return
	}
	defer func() {
		if value := recover(); value != nil { // on a goroutine of ours, it would end the process
			slog.Error("agentmesh serve: Config.OnError panicked", "error", err, "panic", value)
		}
	}()
	s.cfg.OnError(err)
}

// adoptionFailed leaves out a run that has ended, whose error is on record for its owner. A server
// that is closing cannot tell, and leaves a run that has not ended to the next.
func (s *Server) adoptionFailed(id string, err error) {
	if info, unread := s.store.Run(s.ctx, id); s.ctx.Err() == nil && (unread != nil || !info.Status.Ended()) {
		s.report(err)
	}
}
