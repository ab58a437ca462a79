package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/cmd/agentmesh/internal/progress"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

type result = mesh.Result[workflow.State]

// session takes one run as far as it can go.
type session struct {
	*console
	place *storeFlag

	asJSON, quiet, noPrompt bool
	maxCost                 dollars
	offlineDelay            time.Duration

	id       string
	store    run.Store
	recipe   *recipe
	workflow *workflow.Workflow
	pipeline *mesh.Pipeline[workflow.State]
	// spent is what the run had cost before it went on this time.
	spent              model.Usage
	announced, settled bool
}

func (s *session) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	jsonFlag(cmd, &s.asJSON)
	flags.BoolVarP(&s.quiet, "quiet", "q", false, "show no progress")
	flags.BoolVar(&s.noPrompt, "no-prompt", false, "pause for approvals and questions, also at a terminal")
	flags.Var(&s.maxCost, "max-cost", "the most that the whole run may cost; it cannot raise a limit that the run began with")
	offlineDelayFlag(cmd, &s.offlineDelay, s.screen != nil)
}

// drive follows the run and, while somebody at the terminal decides its pauses, resumes it.
func (s *session) drive(ctx context.Context, events iter.Seq2[run.Event, error]) error {
	// A reader of stderr that goes away, such as head, must not kill the run in the midst of a
	// call. Ignoring the signal would pass on to the commands of the sandbox.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	for {
		res, err := s.watch(ctx, events)
		if !s.announced || err != nil && s.neverStored(ctx) {
			return err
		}
		var pauses []harness.Pause
		if errors.Is(err, run.ErrSuspended) {
			var listing error
			pauses, listing = pausesOf(context.WithoutCancel(ctx), s.store, s.id, false)
			if listing != nil {
				err = &run.SuspendedError{Err: listing}
			}
		}
		if codeOf(ctx, err) == exitPaused && s.keyboard != nil && s.errIsTerminal && !s.noPrompt {
			if pauses = s.interview(ctx, pauses); len(pauses) == 0 {
				s.spent, events = res.Usage, s.pipeline.ResumeStream(ctx, s.id)
				continue
			}
		}
		return s.finish(ctx, res, pauses, err)
	}
}

func (s *session) neverStored(ctx context.Context) bool {
	_, err := s.store.Run(context.WithoutCancel(ctx), s.id)
	return errors.Is(err, run.ErrNotFound)
}

func (s *session) watch(ctx context.Context, events iter.Seq2[run.Event, error]) (res result, err error) {
	var display progress.Display
	for e, failure := range events {
		if final, done := mesh.ResultOf[workflow.State](e); done {
			res, err = final, failure
			continue
		}
		if display == nil {
			s.announce()
			display = s.newDisplay(ctx)
			defer display.Close()
		}
		display.Show(&e)
	}
	return res, err
}

func (s *session) announce() {
	if s.announced {
		return
	}
	if s.announced = true; s.recipe.Offline {
		s.notef(offlineNotice)
	}
	if !s.quiet {
		granted := s.recipe.Grants
		granted.Read = nil
		s.notef("%s", plain.Line(fmt.Sprintf("Run %s of %s %v", shortID(s.id), s.workflow.Name(), granted)))
	}
}

func (s *session) newDisplay(ctx context.Context) progress.Display {
	board := progress.NewBoard(s.workflow.Name(), s.workflow.Nodes(), s.spent)
	board.Stopping = func() bool { return ctx.Err() != nil }
	if s.quiet {
		return progress.Lines(io.Discard, board)
	}
	before, _ := stateSoFar(ctx, s.pipeline, s.id) // a new run has none
	for node := range before.Outputs {
		board.Earlier(node, false)
	}
	for node := range before.Omitted {
		board.Earlier(node, true)
	}
	if n := len(before.Outputs); s.screen == nil && n > 0 {
		s.notef("%s finished earlier", count(n, "node"))
	}
	if s.screen == nil {
		return progress.Lines(s.err, board)
	}
	return progress.Live(*s.screen, board)
}
