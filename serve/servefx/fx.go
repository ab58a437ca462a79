// Package servefx serves the pipelines of an fx application over HTTP.
//
//	servefx.Module,
//	servefx.Pipeline[Report]("research"),
//	fx.Provide(newServeConfig),
//
// The application provides a serve.Config and a run.Store, and gets a *serve.Server to put
// behind its own listener. Only the pipelines that it names are served.
package servefx

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// Module provides a *serve.Server, whose faults come from fx.New. It goes after fxmodule.Module.
// The server takes up stored runs once the application has started, whatever Config.Ready is, and closes
// once its runs have been drained. What it reports goes to the application's *zap.Logger, if there is one.
var Module = fx.Options(
	fx.Provide(newCloser, newServer),
	// The host is made before its runs are set to be drained, and so this is stopped after that.
	fxmodule.Hooks(func(*closer) run.Hooks { return run.Hooks{} }),
	fx.Invoke(func(*serve.Server) {}),
)

// Pipeline serves the registered pipeline of this name, as [serve.Pipeline] does.
func Pipeline[S any](name string) fx.Option { return Endpoint(name, serve.Pipeline[S]) }

// Endpoint serves the registered pipeline of this name as what expose makes of it, such as with
// [serve.PipelineAs].
func Endpoint[S any](name string, expose func(*mesh.Pipeline[S]) serve.Endpoint) fx.Option {
	made := func(p *mesh.Pipeline[S]) endpoint { return endpoint{name, expose(p)} }
	return fx.Provide(fx.Annotate(made, fx.ParamTags(fmt.Sprintf("name:%q", name)), fx.ResultTags(`group:"agentmesh.endpoints"`)))
}

type endpoint struct {
	name string
	serve.Endpoint
}

type closer struct{ server *serve.Server }

// newCloser asks for the store, which must still be open as the server closes.
func newCloser(lc fx.Lifecycle, _ run.Store) *closer {
	c := &closer{}
	lc.Append(fx.StopHook(func() error { return c.server.Close() }))
	return c
}

type params struct {
	fx.In
	Lifecycle fx.Lifecycle
	Config    serve.Config
	Endpoints []endpoint `group:"agentmesh.endpoints"`
	Closer    *closer
	Logger    *zap.Logger `optional:"true"`
}

func newServer(p params) (_ *serve.Server, err error) {
	cfg, started := p.Config, make(chan struct{})
	cfg.Ready, cfg.Endpoints = started, slices.Clone(cfg.Endpoints)
	slices.SortFunc(p.Endpoints, func(a, b endpoint) int { return cmp.Compare(a.name, b.name) }) // fx shuffles groups
	for _, e := range p.Endpoints {
		cfg.Endpoints = append(cfg.Endpoints, e.Endpoint)
	}
	if cfg.OnError == nil && p.Logger != nil {
		cfg.OnError = func(err error) { p.Logger.Named("agentmesh").Error("serve_failed", zap.Error(err)) }
	}
	p.Lifecycle.Append(fx.StartHook(func() { close(started) }))
	p.Closer.server, err = serve.New(context.Background(), cfg)
	return p.Closer.server, err
}
