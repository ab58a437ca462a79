package main

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
)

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
