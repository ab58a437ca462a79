package main

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
)

// wiring is a further part of a workload's application.
type wiring = fx.Option

func withLogger(logger *zap.Logger) wiring { return fx.Supply(logger) }

func startFx(f *fixture, options ...fx.Option) error {
	app := fx.New(fx.NopLogger, fxmodule.Module, fx.Options(options...))
	f.onClose(func() error { return app.Stop(f.ctx) })
	return app.Start(f.ctx)
}

func injectedPipeline[S any](f *fixture, declare func(*mesh.Graph[S]), more []wiring) (p *mesh.Pipeline[S], err error) {
	err = startFx(f, fxmodule.Pipeline[S]("wide", declare), fx.Options(more...), fx.Populate(fx.Annotate(&p, fx.ParamTags(`name:"wide"`))))
	return p, err
}

func registerAgent(f *fixture, a *agent.Agent) error {
	type registered struct{ *agent.Agent }
	return startFx(f, fxmodule.Agent(func() registered { return registered{a} }))
}

// incrementer is the node that fx injects into each pipeline.
type incrementer struct{ mesh.NodeFunc[int] }

// startApp starts an application of many chains, and returns the last of them.
func startApp(ctx context.Context, pipelines int, c chain) (app *fx.App, last *mesh.Pipeline[int], err error) {
	names := c.names()
	declare := func(g *mesh.Graph[int], node *incrementer) {
		inRow(g, names, func(name string) { g.AddNode(name, node) })
	}
	options := []fx.Option{
		fx.NopLogger,
		fxmodule.Module,
		fxmodule.Node(func() *incrementer { return &incrementer{increment} }),
		fx.Populate(fx.Annotate(&last, fx.ParamTags(fmt.Sprintf(`name:"chain%d"`, pipelines-1)))),
	}
	for i := range pipelines {
		options = append(options, fxmodule.Pipeline[int](fmt.Sprint("chain", i), declare))
	}
	app = fx.New(options...)
	err = app.Start(ctx)
	return app, last, err
}

// fxStart builds and starts an application of chains of 10, runs one, and stops.
func fxStart(_ *fixture, _ way, pipelines int) (operation, error) {
	ten := chain{nodes: 10}
	return func(ctx context.Context) error {
		app, last, err := startApp(ctx, pipelines, ten)
		if err != nil {
			return err
		}
		return errors.Join(counting(last, ten.nodes)(ctx), app.Stop(ctx))
	}, nil
}
