// Storyboard turns an idea into a sentence, that into a picture, and that into a clip.
// It stops in the middle of the video job and starts again, and buys nothing twice.
//
//	go run ./examples/storyboard [idea]
//
// With OPENROUTER_API_KEY set it uses OpenRouter, under a cap of $1. Without, it uses a
// local stand-in, whose clip has no pictures. The files go to a new temporary folder.
//
// Read pipeline.go first.
package main

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

const runID = "board-1"

func main() {
	os.Exit(command(demo.Interruptible(), os.Args[1:], os.Stdout, os.Stderr))
}

// command returns the exit code.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	idea := cmp.Or(strings.TrimSpace(strings.Join(args, " ")), "the last ferry of the winter")
	if strings.HasPrefix(idea, "-") {
		fmt.Fprintln(stderr, "usage: storyboard [idea]")
		return demo.ExitUsage
	}
	return demo.ExitCode(ctx, stderr, "storyboard", tour(ctx, idea, stdout))
}

// tour starts the application twice. The two share nothing but the database.
func tour(ctx context.Context, idea string, out io.Writer) error {
	dir, err := os.MkdirTemp("", "storyboard")
	if err != nil {
		return err
	}
	a := application{database: filepath.Join(dir, "runs.db"), out: out}
	var standIn *openroutertest.Server
	cfg, stop := demo.Service(out, func(srv *openroutertest.Server) {
		srv.Script(openroutertest.Say("A wide shot at dusk: " + idea + "."))
		srv.ScriptJobs(openroutertest.Job{Polls: 3})
		standIn, a.every = srv, 10*time.Millisecond
	})
	defer stop()
	a.cfg = cfg

	fmt.Fprintln(out, "\n== First start, which stops at its first look at the video")
	res, err := a.serve(ctx, true, func(p *mesh.Pipeline[Board]) (mesh.Result[Board], error) {
		capped := harness.WithBudget(ctx, harness.Budget{MaxCost: model.MustUSD("1")})
		return p.Run(capped, Board{Idea: idea, File: filepath.Join(dir, "clip.mp4")}, mesh.WithRunID(runID))
	})
	if !errors.Is(err, run.ErrSuspended) && err != nil {
		return err
	}
	fmt.Fprintln(out, "So far:", res.Usage)

	fmt.Fprintln(out, "\n== Second start, which resumes the run under its stored cap")
	if res, err = a.serve(ctx, false, func(p *mesh.Pipeline[Board]) (mesh.Result[Board], error) { return p.Resume(ctx, runID) }); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nShot: %s\nClip: %s\nThe run's bill: %s\n", demo.Clean(res.State.Shot), res.State.File, res.Usage)
	if standIn != nil {
		fmt.Fprintf(out, "The stand-in's: $%s for %d chat, %d picture and %d video\n",
			standIn.Billed().Cost, len(standIn.Requests()), len(standIn.Operations()), len(standIn.Jobs()))
	}
	return nil
}

type application struct {
	cfg      openrouter.Config
	database string
	every    time.Duration
	out      io.Writer
}

// serve is one life of the application. If it is to stop early, it does as on SIGTERM.
func (a application) serve(ctx context.Context, stopEarly bool, work func(*mesh.Pipeline[Board]) (mesh.Result[Board], error)) (res mesh.Result[Board], err error) {
	client, err := openrouter.New(a.cfg)
	if err != nil {
		return res, err
	}
	defer client.Close()
	store, err := sqlstore.Open(ctx, a.database)
	if err != nil {
		return res, err
	}
	defer store.Close()

	host := run.NewHost(run.Hooks{Observe: a.show})
	polling := model.Polling{Every: a.every, Progress: func(p model.Progress) {
		if fmt.Fprintln(a.out, "polled ", p.Status); stopEarly {
			host.HandOver()
		}
	}}
	pipeline, err := studio{client, polling}.pipeline(mesh.WithStore(store), mesh.WithHost(host))
	if err != nil {
		return res, err
	}
	return work(pipeline)
}

func (a application) show(_ context.Context, e run.Event) {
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
