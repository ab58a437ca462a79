package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/a2a"
	"github.com/agentmesh/agentmesh/tool/mcp"
	"github.com/agentmesh/agentmesh/workflow"
)

// service is "agentmesh serve".
type service struct {
	*deployment
	maxCost dollars
	port    uint16
}

func serveCommand(c *console) *cobra.Command {
	s := &service{deployment: newDeployment(c)}
	cmd := &cobra.Command{
		Use:   "serve FILE...",
		Short: "Serve workflows on this machine: an inspector for the browser, HTTP, MCP and A2A",
		Long: `Serve workflows on this machine: an inspector for the browser, HTTP, MCP and A2A.

Each request needs a token that is printed at the start. Set AGENTMESH_TOKEN to keep the
tokens across restarts. Ctrl-C suspends the runs, and the next start goes on with them.
With --temporal, this process and each "agentmesh worker" share the runs.`,
		Example: `  agentmesh serve workflow.yaml --offline
  agentmesh serve review.yaml triage.yaml --max-cost 0.25`,
		Args: takes(1, -1), ValidArgsFunction: completeWorkflowFiles,
		RunE: action(s.start),
	}
	flags := cmd.Flags()
	flags.Uint16Var(&s.port, "port", 7373, "the `PORT` on 127.0.0.1, or 0 for any that is free")
	flags.Var(&s.maxCost, "max-cost", "the most that each run may cost")
	s.register(cmd)
	return cmd
}

// start stores nothing, and takes up no run, until every file has passed and the port is its own.
func (s *service) start(ctx context.Context, paths []string) error {
	keys, err := newTokens()
	if err != nil {
		return err
	}
	s.recipe.MaxCost = model.USD(s.maxCost)
	defer s.close()
	if err := s.load(ctx, paths); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(s.port))))
	if err != nil {
		return failf(exitSetup, "%w; choose another with --port", err)
	}
	defer listener.Close()
	cfg := serve.Config{Identify: keys.identify, Permit: permit, Inspector: true}
	if s.recipe.Offline {
		cfg.Notice = offlineNotice
	}
	server, err := s.open(ctx, cfg)
	if err != nil {
		return err
	}

	base := "http://" + listener.Addr().String()
	handler, err := protocols(server, base)
	if err != nil {
		return err
	}
	s.welcome(base, keys)
	front := &http.Server{Handler: localOnly(server, handler), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer front.Close()
	return s.work(ctx, func() error { return front.Serve(listener) })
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

func (s *service) welcome(base string, keys tokens) {
	s.announce("Serving %s\n")
	s.notef("  Inspector  %s/#token=%s", base, keys.owner)
	s.notef("  HTTP       %s/openapi.json", base)
	s.notef("  MCP        %s/mcp", base)
	s.notef("  A2A        %s/a2a/NAME", base)
	s.notef("\nOther agents send \"Authorization: Bearer %s\", which cannot approve.\nCtrl-C stops.", keys.agent)
}
