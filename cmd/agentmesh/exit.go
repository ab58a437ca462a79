package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/cmd/agentmesh/internal/advice"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

type exitCode int

const (
	exitOK exitCode = iota
	exitFailed
	exitUsage
	exitInvalid
	exitNotGranted
	exitPaused
	exitBudget
	exitPartial
	exitSetup
	exitSuspended
	exitInterrupted exitCode = 130
)

const exitCodesHelp = `Exit codes:
  0    success                         6    a budget ran out
  1    the run or the command failed   7    the run ended, but some nodes failed
  2    bad arguments or input          8    no key, or the store cannot be opened
  3    the workflow file is invalid    9    suspended, or another process has the run
  4    the file needs a grant          130  interrupted; the run can be resumed
  5    paused for a person`

// exitError gives an error its code. With a nil err, all has been said already.
type exitError struct {
	code exitCode
	err  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }
func (e *exitError) Unwrap() error { return e.err }

func failf(code exitCode, format string, args ...any) error {
	return &exitError{code, fmt.Errorf(format, args...)}
}

func codeOf(ctx context.Context, err error) exitCode {
	stated, isStated := errors.AsType[*exitError](err)
	_, overBudget := errors.AsType[*harness.BudgetError](err)
	_, invalid := errors.AsType[*workflow.LoadError](err)
	switch {
	case err == nil:
		return exitOK
	case isStated:
		return stated.code
	case ctx.Err() != nil:
		return exitInterrupted
	case invalid:
		return exitInvalid
	case overBudget:
		return exitBudget
	case errors.Is(err, run.ErrPaused):
		return exitPaused
	case errors.Is(err, run.ErrSuspended), errors.Is(err, run.ErrBusy):
		return exitSuspended
	case refusedInput(err):
		return exitUsage
	}
	return exitFailed
}

// refusedInput is false for the input of an inner workflow, which a node has given it.
func refusedInput(err error) bool {
	outermost, ok := errors.AsType[*mesh.Error](err)
	return ok && outermost.Node == "" && errors.Is(err, mesh.ErrInput)
}

// action gives every error of fn a code, which tells them from those of cobra's parsing.
func action(fn func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := fn(cmd.Context(), args)
		if stated, ok := err.(*exitError); ok { //nolint:errorlint // a wrapped one has more to say
			return stated
		}
		switch code := codeOf(cmd.Context(), err); code {
		case exitOK:
			return nil
		case exitInterrupted:
			return failf(code, "interrupted")
		default:
			return &exitError{code, err}
		}
	}
}

// conclude says what went wrong with a command, if anything did.
func (c *console) conclude(cmd *cobra.Command, err error) exitCode {
	exit, ok := errors.AsType[*exitError](err)
	switch {
	case err == nil:
		return exitOK
	case !ok:
		fmt.Fprintf(c.err, "agentmesh: %v\nSee \"%s --help\".\n", err, cmd.CommandPath())
		return exitUsage
	case exit.err != nil:
		c.complain(exit.err)
	}
	return exit.code
}

// complain leaves the faults of a file as "file:line: text", which editors can follow.
func (c *console) complain(err error) {
	if _, invalid := errors.AsType[*workflow.LoadError](err); invalid {
		fmt.Fprintln(c.err, err)
	} else {
		fmt.Fprintln(c.err, "agentmesh:", advice.ForFile(err.Error()))
	}
}
