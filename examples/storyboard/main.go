// Storyboard turns an idea into a sentence, that into a picture, and that into a clip.
// It can be stopped in the middle of the video job and started again, and buys nothing twice.
//
//	go run ./examples/storyboard [-dir folder] [idea]
//
// With -dir, the run and its clip are kept in that folder: press Ctrl-C, and run the same
// command to go on. Without, it uses a new temporary folder, and restarts once by itself.
//
// With OPENROUTER_API_KEY set it uses OpenRouter, under a cap of $1. Without, it uses a
// local stand-in, whose clip has no pictures.
//
// Read pipeline.go first.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

const runID = "board-1"

func main() {
	os.Exit(command(demo.Interruptible(), os.Args[1:], os.Stdout, os.Stderr))
}

// command returns the exit code.
func command(interrupt context.Context, args []string, stdout, stderr io.Writer) int {
	a := application{out: stdout}
	flags := flag.NewFlagSet("storyboard [-dir folder] [idea]", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&a.dir, "dir", "", "the `folder` that keeps the run; one that is there goes on")
	if flags.Parse(args) != nil {
		return demo.ExitUsage
	}
	a.idea = cmp.Or(strings.TrimSpace(strings.Join(flags.Args(), " ")), "the last ferry of the winter")

	// With this cause, Ctrl-C suspends the run.
	ctx, suspend := context.WithCancelCause(context.WithoutCancel(interrupt))
	defer suspend(nil)
	defer context.AfterFunc(interrupt, func() { suspend(run.ErrSuspended) })()
	err := a.run(ctx)
	if errors.Is(err, run.ErrSuspended) {
		fmt.Fprintf(stderr, "storyboard: to go on, run it again with -dir %q\n", a.dir)
	}
	return demo.ExitCode(interrupt, stderr, "storyboard", err)
}

type application struct {
	dir, idea string
	cfg       openrouter.Config
	every     time.Duration
	out       io.Writer
}

func (a *application) run(ctx context.Context) (err error) {
	tour := a.dir == ""
	if tour {
		a.dir, err = os.MkdirTemp("", "storyboard")
	} else if a.dir, err = filepath.Abs(a.dir); err == nil {
		err = os.MkdirAll(a.dir, 0o750)
	}
	if err != nil {
		return err
	}
	stop, err := a.connect(ctx, tour)
	defer stop()
	if err != nil {
		return err
	}

	if tour {
		fmt.Fprintln(a.out, "\n== First start, which stops at its first look at the video")
		res, err := a.serve(ctx, true)
		if err != nil && (!errors.Is(err, run.ErrSuspended) || ctx.Err() != nil) {
			return err
		}
		fmt.Fprintln(a.out, "So far:", res.Usage)
		fmt.Fprintln(a.out, "\n== Second start, which shares nothing with the first but the database")
	}
	res, err := a.serve(ctx, false)
	if err == nil {
		fmt.Fprintf(a.out, "\nShot: %s\nClip: %s\nThe run's bill: %s\n", demo.Clean(res.State.Shot), res.State.File, res.Usage)
	}
	return err
}

func (a *application) database() string { return filepath.Join(a.dir, "runs.db") }

// serve is one life of the application. If it is to stop early, it does as a server would on SIGTERM.
func (a *application) serve(ctx context.Context, stopEarly bool) (res mesh.Result[Board], err error) {
	client, err := openrouter.New(a.cfg)
	if err != nil {
		return res, err
	}
	defer client.Close()
	store, err := sqlstore.Open(ctx, a.database())
	if err != nil {
		return res, err
	}
	defer store.Close()

	host := run.NewHost(run.Hooks{Observe: a.show})
	polling := model.Polling{Interval: a.every, OnProgress: func(p model.Progress) {
		if fmt.Fprintln(a.out, "polled ", p.Status); stopEarly {
			host.HandOver()
		}
	}}
	pipeline, err := studio{client, polling}.pipeline(mesh.WithStore(store), mesh.WithHost(host))
	if err != nil {
		return res, err
	}
	if _, err := store.Run(ctx, runID); !errors.Is(err, run.ErrNotFound) {
		fmt.Fprintln(a.out, "resumed with its stored idea and cap")
		return pipeline.Resume(ctx, runID)
	}
	ctx = harness.WithBudget(ctx, harness.Budget{MaxCost: model.MustUSD("1")})
	return pipeline.Run(ctx, Board{Idea: a.idea, File: filepath.Join(a.dir, "clip.mp4")}, mesh.WithRunID(runID))
}

func (a *application) show(_ context.Context, e run.Event) {
	switch {
	case e.Kind == run.CostSettled:
		fmt.Fprintf(a.out, "settled %s: $%s\n", demo.Clean(e.Name), e.Usage.Cost)
	case e.Kind != run.ModelCalled || e.Err != nil:
	case e.Usage.UnpricedCalls > 0:
		fmt.Fprintf(a.out, "bought  %s of %s: its bound is held\n", e.Exchange.Operation, demo.Clean(e.Name))
	default:
		fmt.Fprintf(a.out, "bought  %s of %s: $%s\n", e.Exchange.Operation, demo.Clean(e.Name), e.Usage.Cost)
	}
}
