package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
)

// tour starts the application twice. The two share nothing but the files.
func tour(ctx context.Context, out io.Writer, options []fx.Option) error {
	dir, err := os.MkdirTemp("", "triage")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	o := office{dir, out, options}

	fmt.Fprintln(out, "== First start")
	if err := o.serve(ctx, func(d desk) error {
		return errors.Join(d.submit(ctx, "shop", "T-1", "The lamp came broken. Please refund order 1042."), useUpTrial(ctx, d))
	}); err != nil {
		return err
	}

	fmt.Fprintln(out, "\n== Second start")
	if err := o.serve(ctx, func(d desk) error {
		if err := approveAll(ctx, d); err != nil {
			return err
		}
		d.say("\nThe customer asks again, and the business key answers with the first refund:")
		return errors.Join(d.submit(ctx, "shop", "T-2", "I want my money back for order 1042!"), useUpTrial(ctx, d))
	}); err != nil {
		return err
	}

	ledger, err := os.ReadFile(string(o.ledger()))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	fmt.Fprintf(out, "\n== The ledger\n%s", ledger)
	return nil
}

func approveAll(ctx context.Context, d desk) error {
	open, err := d.list(ctx)
	for i := 0; i < len(open) && err == nil; i++ {
		if err = d.decide(ctx, open[i].ID, harness.Decision{By: "support-lead", Approved: true}); err == nil {
			err = d.resume(ctx, open[i].RunID)
		}
	}
	return err
}

// useUpTrial submits the trial tenant's tickets until its cap refuses one.
func useUpTrial(ctx context.Context, d desk) error {
	d.say("\nTickets of the tenant whose cap is $%s:", monthlyCaps["trial"])
	for n := 1; ; n++ {
		err := d.submit(ctx, "trial", fmt.Sprint("T-", n), "I cannot log in.")
		if stop, ok := errors.AsType[*harness.BudgetError](err); ok {
			d.say("trial/T-%d is refused: %v", n, stop)
			return nil
		}
		// Those of the first start are there already.
		if err != nil && !errors.Is(err, run.ErrExists) {
			return err
		}
	}
}
