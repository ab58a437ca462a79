package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

// office starts and stops the application. All that outlasts a start is in dir.
type office struct {
	dir     string
	out     io.Writer
	options []fx.Option
}

func (o office) ledger() Ledger { return Ledger(filepath.Join(o.dir, "refunds.csv")) }

// serve does some work with the whole application.
func (o office) serve(ctx context.Context, work func(desk) error) error {
	cfg, stop := demo.Config(o.out, standIn)
	defer stop()
	return o.start(ctx, work, Wiring, fxmodule.OpenRouter(cfg), fx.Supply(o.ledger()), fx.Options(o.options...))
}

// visit does some work with the store alone: listing and deciding need no model.
func (o office) visit(ctx context.Context, work func(desk) error) error {
	return o.start(ctx, work)
}

func (o office) start(ctx context.Context, work func(desk) error, parts ...fx.Option) (err error) {
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return err
	}
	d := desk{out: o.out}
	app := fx.New(
		sqlstore.Module(filepath.Join(o.dir, "triage.db")),
		fx.Options(parts...),
		fx.Populate(&d.store, fx.Annotate(&d.pipeline, fx.ParamTags(`name:"triage" optional:"true"`))),
		fx.NopLogger,
	)
	if err := app.Err(); err != nil {
		return err
	}
	// Once started, the application takes up by itself whatever is due. It is noted
	// before, so that the desk can tell what came of it.
	due, unread := d.findDue(ctx)
	if err := app.Start(ctx); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), app.StopTimeout())
		defer cancel()
		err = errors.Join(err, app.Stop(ctx))
	}()
	if d.due = due; unread != nil {
		return unread
	}
	return work(d)
}
