package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// monthlyCaps is what each tenant's tickets may cost, in all processes together.
var monthlyCaps = map[string]model.USD{"shop": model.MustUSD("5"), "trial": model.MustUSD("0.0018")}

func budgetOf(store run.Store, tenant string) harness.NamedBudget {
	return harness.NamedBudget{
		Store: store, Name: "tenant/" + tenant, Period: harness.Monthly,
		MaxCost: monthlyCaps[tenant],
	}
}

// desk is what can be done while the application runs.
type desk struct {
	out      io.Writer
	store    run.Store
	pipeline *mesh.Pipeline[Ticket]
	due      []run.Info
}

// submit sets the rules once. The run keeps them, whoever resumes it.
func (d desk) submit(ctx context.Context, tenant, ticket, text string) error {
	if _, known := monthlyCaps[tenant]; !known {
		return fmt.Errorf("there is no tenant %q; try shop or trial", tenant)
	}
	ctx = harness.WithIdentity(ctx, harness.Identity{Subject: tenant})
	ctx = harness.WithPolicy(ctx, harness.Policy{Tools: []string{"refund"}, Resources: []string{"orders/" + tenant + "/*"}, Approve: tool.Write})
	ctx = harness.WithNamedBudget(ctx, budgetOf(d.store, tenant))
	// A ticket that is sent twice starts no second run.
	res, err := d.pipeline.Run(ctx, Ticket{Text: text}, mesh.WithRunID(tenant+"/"+ticket))
	return d.report(tenant+"/"+ticket, res, err)
}

// list prints and returns the pauses that are open.
func (d desk) list(ctx context.Context) (open []harness.Pause, err error) {
	for after := ""; ; after = open[len(open)-1].ID {
		page, err := harness.Pauses(ctx, d.store, harness.PauseFilter{After: after})
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			break
		}
		open = append(open, page...)
	}
	for _, p := range open {
		d.say("%s  %s: %s %s", p.ID, p.RunID, p.Tool, p.Arguments)
	}
	if len(open) == 0 {
		d.say("Nothing waits.")
	}
	return open, nil
}

func (d desk) decide(ctx context.Context, id string, decision harness.Decision) error {
	if err := harness.Decide(ctx, d.store, id, decision); err != nil {
		return err
	}
	d.say("The decision of %s is recorded.", decision.By)
	return nil
}

// findDue returns the tickets that were decided or interrupted, the oldest first.
func (d desk) findDue(ctx context.Context) (due []run.Info, err error) {
	for filter := (run.Filter{Due: true}); ; filter.After = &due[len(due)-1] {
		page, err := d.store.Runs(ctx, filter)
		if err != nil || len(page) == 0 {
			slices.Reverse(due)
			return due, err
		}
		due = append(due, page...)
	}
}

// goOn sees the tickets through that were due as the application started.
func (d desk) goOn(ctx context.Context) (failures error) {
	if len(d.due) == 0 {
		d.say("Nothing to go on with.")
	}
	for _, info := range d.due {
		failures = errors.Join(failures, d.resume(ctx, info.ID))
	}
	return failures
}

// resume waits for the result if the application, or another process, is at it already.
func (d desk) resume(ctx context.Context, id string) error {
	for {
		if res, err := d.pipeline.Resume(ctx, id); !errors.Is(err, run.ErrBusy) {
			return d.report(id, res, err)
		}
	}
}

// report takes a pause for an outcome, not for a failure.
func (d desk) report(id string, res mesh.Result[Ticket], err error) error {
	if paused, ok := errors.AsType[*run.PausedError](err); ok {
		d.say("%s waits for %s, as %s\n  %v", id, paused.What, paused.ID, res.Usage)
		return nil
	}
	if err != nil {
		return fmt.Errorf("ticket %s: %w", id, err)
	}
	d.say("%s (%s): %s\n  %v", id, res.State.Category, res.State.Outcome, res.Usage)
	return nil
}

func (d desk) say(format string, args ...any) {
	fmt.Fprintln(d.out, demo.Clean(fmt.Sprintf(format, args...)))
}
