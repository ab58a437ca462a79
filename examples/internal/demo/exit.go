package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// The exit codes of a program that does not succeed.
const (
	ExitFailed      = 1
	ExitUsage       = 2
	ExitInterrupted = 130
)

// Interruptible returns a context that Ctrl-C or SIGTERM ends.
func Interruptible() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	return ctx
}

// ExitCode says on stderr why a program's work failed, if it did, and returns the code for that.
func ExitCode(ctx context.Context, stderr io.Writer, program string, err error) int {
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, program+": interrupted")
		return ExitInterrupted
	default:
		fmt.Fprintln(stderr, program+":", Clean(err.Error()))
		return ExitFailed
	}
}
