// Triage handles support tickets. Each tenant has a monthly cap, and a refund waits
// for a person, however often the program is restarted meanwhile.
//
//	go run ./examples/triage                     shows it all, in a temporary folder
//	go run ./examples/triage DIR submit shop T-1 "Please refund order 1042."
//	go run ./examples/triage DIR list
//	go run ./examples/triage DIR approve ID support-lead
//	go run ./examples/triage DIR continue
//
// DIR holds the database and the ledger of refunds. With OPENROUTER_API_KEY set it
// uses OpenRouter. Without, it uses a local stand-in.
//
// Read pipeline.go first, then refund.go and desk.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
)

var errUsage = errors.New("bad arguments")

const usage = `usage: triage [DIR COMMAND]

  submit TENANT TICKET "text"   the tenants are shop (orders 1042, 1043) and trial (2001)
  list                          the refunds that wait for a decision
  approve ID BY
  deny ID BY "reason"
  continue                      goes on with what was decided or interrupted

With no arguments, it shows all of that in a temporary folder.`

func main() {
	interrupt, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(context.Background())
	context.AfterFunc(interrupt, func() {
		stop()                   // a second Ctrl-C ends the program at once
		cancel(run.ErrSuspended) // the ticket is left for "continue"
	})
	switch err := command(ctx, os.Args[1:], os.Stdout); {
	case errors.Is(err, errUsage):
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(2)
	case err != nil:
		fmt.Fprintln(os.Stderr, "triage:", demo.Clean(err.Error()))
		os.Exit(1)
	}
}

// command is one invocation of the program. A test's options go to fx.
func command(ctx context.Context, args []string, out io.Writer, options ...fx.Option) error {
	if len(args) == 0 {
		return tour(ctx, out, options)
	}
	o := office{args[0], out, options}
	is := func(verb string, operands int) bool { return len(args) == 2+operands && args[1] == verb }
	switch {
	case is("submit", 3):
		return o.serve(ctx, func(d desk) error { return d.submit(ctx, args[2], args[3], args[4]) })
	case is("continue", 0):
		return o.serve(ctx, func(d desk) error { return d.goOn(ctx) })
	case is("list", 0):
		return o.visit(ctx, func(d desk) error { _, err := d.list(ctx); return err })
	case is("approve", 2):
		return o.visit(ctx, func(d desk) error { return d.decide(ctx, args[2], harness.Decision{By: args[3], Approved: true}) })
	case is("deny", 3):
		return o.visit(ctx, func(d desk) error { return d.decide(ctx, args[2], harness.Decision{By: args[3], Reason: args[4]}) })
	}
	return errUsage
}
