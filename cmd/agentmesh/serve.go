package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/a2a"
	"github.com/agentmesh/agentmesh/tool/mcp"
	"github.com/agentmesh/agentmesh/workflow"
)

// lastCalls is how long a server that is stopping waits for the calls in flight, which are paid for.
const lastCalls = 2 * time.Minute

// service is "agentmesh serve".
type service struct {
	*console
	place        storeFlag
	recipe       recipe // of which each file gets a copy
	maxCost      dollars
	port         uint16
	offlineDelay time.Duration
}

func serveCommand(c *console) *cobra.Command {
	s := &service{console: c, recipe: recipe{Version: recipeVersion, Served: true}}
	cmd := &cobra.Command{
		Use:   "serve FILE...",
		Short: "Serve workflows on this machine: an inspector for the browser, HTTP, MCP and A2A",
		Long: `Serve workflows on this machine: an inspector for the browser, HTTP, MCP and A2A.

Each request needs a token that is printed at the start. Set AGENTMESH_TOKEN to keep the
tokens across restarts. Ctrl-C suspends the runs, and the next start goes on with them.`,
		Example: `  agentmesh serve workflow.yaml --offline
  agentmesh serve review.yaml triage.yaml --max-cost 0.25`,
		Args: takes(1, -1), ValidArgsFunction: completeWorkflowFiles,
		RunE: action(s.start),
	}
	flags := cmd.Flags()
	flags.Uint16Var(&s.port, "port", 7373, "the `PORT` on 127.0.0.1, or 0 for any that is free")
	flags.Var(&s.maxCost, "max-cost", "the most that each run may cost")
	s.recipe.register(cmd)
	s.place.register(flags)
	offlineDelayFlag(cmd, &s.offlineDelay, true)
	return cmd
}

// start stores nothing, and takes up no run, until every file has passed and the port is its own.
func (s *service) start(ctx context.Context, paths []string) error {
	keys, err := newTokens()
	if err != nil {
		return err
	}
	s.recipe.MaxCost = model.USD(s.maxCost)
	store := &servedStore{offline: s.recipe.Offline, recipes: map[string]*recipe{}}
	runs := run.NewHost()
	cfg := serve.Config{Identify: keys.identify, Permit: permit, Inspector: true, OnError: s.complain}
	if s.recipe.Offline {
		cfg.Notice = offlineNotice
	}
	for _, path := range paths {
		r := new(s.recipe)
		w, h, err := r.bind(ctx, path, &s.place, s.offlineDelay)
		if err != nil {
			return err
		}
		defer h.close()
		if w.Name() == "." || w.Name() == ".." {
			return failf(exitUsage, "%s is named %q, which cannot stand in a URL; give it another name", r.File, w.Name())
		}
		if first := store.recipes[w.Name()]; first != nil {
			return failf(exitUsage, "%s and %s are both named %q; give one another name", first.File, r.File, w.Name())
		}
		pipeline, err := w.Compile(mesh.WithStore(store), mesh.WithHost(runs))
		if err != nil {
			return err
		}
		store.recipes[w.Name()], cfg.Endpoints = r, append(cfg.Endpoints, endpoint(w, pipeline))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(s.port))))
	if err != nil {
		return failf(exitSetup, "%w; choose another with --port", err)
	}
	defer listener.Close()
	stored, err := s.place.create(ctx)
	if err != nil {
		return err
	}
	defer stored.Close()
	store.Store = stored
	server, err := serve.New(ctx, cfg)
	if err != nil {
		return err
	}
	defer server.Close()

	base := "http://" + listener.Addr().String()
	handler, err := protocols(server, base)
	if err != nil {
		return err
	}
	s.welcome(base, keys, slices.Sorted(maps.Keys(store.recipes)))
	return s.listen(ctx, listener, localOnly(server, handler), runs)
}

// endpoint takes the workflow's input, and gives the outputs of its final nodes by name.
func endpoint(w *workflow.Workflow, p *mesh.Pipeline[workflow.State]) serve.Endpoint {
	names := w.Final()
	final := func(s workflow.State) map[string]json.RawMessage {
		all, outputs := w.Values(s), map[string]json.RawMessage{}
		for _, node := range names {
			if value, ok := all[node]; ok {
				outputs[node] = value
			}
		}
		return outputs
	}
	e := serve.PipelineAs(p, func(text string) workflow.State { return workflow.State{Input: text} }, final)
	if schema := w.InputSchema(); schema != nil {
		e = serve.PipelineAs(p, func(value json.RawMessage) workflow.State { return workflow.State{Input: string(value)} }, final)
		e.InputSchema = schema
	}
	e.Description = w.Description()
	return e
}

// protocols puts MCP and A2A beside the server's own API.
func protocols(server *serve.Server, base string) (http.Handler, error) {
	mux := http.NewServeMux()
	mux.Handle("/", server)
	mux.Handle("/mcp", mcp.NewHandler(server))
	for _, p := range server.Pipelines() {
		path := "/a2a/" + url.PathEscape(p.Name)
		asAgent, err := a2a.NewHandler(server, a2a.Config{Pipeline: p.Name, URL: base + path})
		if err != nil {
			return nil, err
		}
		mux.Handle(path, asAgent)
		mux.Handle(path+"/.well-known/agent-card.json", asAgent)
	}
	return mux, nil
}

func (s *service) welcome(base string, keys tokens, names []string) {
	if s.recipe.Offline {
		s.notef(offlineNotice)
	}
	s.notef("Serving %s\n", plain.Line(strings.Join(names, ", ")))
	s.notef("  Inspector  %s/#token=%s", base, keys.owner)
	s.notef("  HTTP       %s/openapi.json", base)
	s.notef("  MCP        %s/mcp", base)
	s.notef("  A2A        %s/a2a/NAME", base)
	s.notef("\nOther agents send \"Authorization: Bearer %s\", which cannot approve.\nCtrl-C stops.", keys.agent)
}

// listen serves until ctx ends. Its runs then finish the calls that they are making, and are suspended.
func (s *service) listen(ctx context.Context, listener net.Listener, handler http.Handler, runs *run.Host) (err error) {
	front := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer front.Close()
	failed := make(chan error, 1)
	go func() { failed <- front.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
		s.notef("Stopping once the calls in flight have ended. The next start goes on with their runs.")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCalls)
	defer cancel()
	runs.HandOver()
	if err = errors.Join(err, runs.Drain(ctx)); err != nil {
		return failf(exitFailed, "%w", err)
	}
	return nil
}
