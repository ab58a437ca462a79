package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// servedStore is the store as "agentmesh serve" sees it. A server takes up every waiting run that
// has the name of one of its workflows. It must not take one that was stopped at a terminal, nor
// go on with real money where the stand-in began. So its runs are stored under names of their own.
type servedStore struct {
	run.Store
	offline bool
	recipes map[string]*recipe // by workflow
}

// view returns the store as the pipeline of r's run must see it.
func (r *recipe) view(store run.Store) run.Store {
	if r.Served {
		return &servedStore{Store: store, offline: r.Offline}
	}
	return store
}

func (s *servedStore) suffix() string {
	if s.offline {
		return " (served offline)"
	}
	return " (served)"
}

// asSeen gives the run of another no name, which no workflow has.
func (s *servedStore) asSeen(info run.Info) run.Info {
	var own bool
	if info.Pipeline, own = strings.CutSuffix(info.Pipeline, s.suffix()); !own {
		info.Pipeline = ""
	}
	return info
}

func (s *servedStore) Commit(ctx context.Context, b run.Batch) error {
	if b.Create == nil {
		return s.Store.Commit(ctx, b)
	}
	name := b.Create.Pipeline
	b.Create = new(*b.Create)
	b.Create.Pipeline += s.suffix()
	return recipeStore{s.Store, s.recipes[name]}.Commit(ctx, b)
}

func (s *servedStore) Run(ctx context.Context, id string) (run.Info, error) {
	info, err := s.Store.Run(ctx, id)
	return s.asSeen(info), err
}

func (s *servedStore) Runs(ctx context.Context, f run.Filter) ([]run.Info, error) {
	if f.Pipeline != "" {
		f.Pipeline += s.suffix()
	}
	page, err := s.Store.Runs(ctx, f)
	for i, info := range page {
		page[i] = s.asSeen(info)
	}
	return page, err
}

// nobody identifies for a server that only records, and gets no request.
func nobody(*http.Request) (harness.Identity, error) {
	return harness.Identity{}, errors.ErrUnsupported
}

// recordEvents keeps a served run whole in the inspector, and open to its Cancel, while it goes on at a
// terminal. That takes a server. This one is never ready, so it takes up no other run.
func (s *session) recordEvents(ctx context.Context) (io.Closer, error) {
	return serve.New(ctx, serve.Config{
		Endpoints: []serve.Endpoint{endpoint(s.workflow, s.pipeline)}, Identify: nobody, Ready: make(chan struct{}), OnError: s.complain,
	})
}
