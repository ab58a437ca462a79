package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/run"
)

// decider is "runs approve" or "runs deny".
type decider struct {
	session
	all, andResume bool
	by             string
	decision       func(harness.Pause) (harness.Decision, error)
}

func approveCommand(c *console, place *storeFlag) *cobra.Command {
	d := &decider{console: c, place: place}
	cmd := d.command("approve", "Approve what a run waits for, or answer its question")
	answer := cmd.Flags().String("answer", "", "the `TEXT` that answers a question, or the result of a call that did take effect")
	again := cmd.Flags().Bool("again", false, "repeat a call of unknown outcome")
	cmd.MarkFlagsMutuallyExclusive("answer", "again")
	d.decision = func(p harness.Pause) (harness.Decision, error) {
		if !cmd.Flags().Changed("answer") {
			return assent(p, nil, *again)
		}
		return assent(p, answer, false)
	}
	return cmd
}

func denyCommand(c *console, place *storeFlag) *cobra.Command {
	d := &decider{console: c, place: place}
	cmd := d.command("deny", "Refuse what a run waits for")
	reason := cmd.Flags().String("reason", "", "the `TEXT` to record, which a model that asked for the call reads")
	d.decision = func(harness.Pause) (harness.Decision, error) { return harness.Decision{Reason: *reason}, nil }
	return cmd
}

func (d *decider) command(verb, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use: verb + " RUN [PAUSE]", Short: short, Long: short + ". If it has several pauses, name one or give --all.",
		Args: takes(1, 2), ValidArgsFunction: d.place.completeRuns(run.Paused),
	}
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		if d.andResume {
			return d.refused(ctx, d.run(ctx, args))
		}
		if cmd.Flags().Changed("max-cost") {
			return failf(exitUsage, "--max-cost needs --resume")
		}
		return d.run(ctx, args)
	})
	cmd.Flags().BoolVar(&d.all, "all", false, "decide every open pause of the run")
	cmd.Flags().BoolVar(&d.andResume, "resume", false, "then go on with the run")
	cmd.Flags().StringVar(&d.by, "by", "", "the `NAME` to record as having decided (default your user name)")
	d.register(cmd)
	return cmd
}

func (d *decider) run(ctx context.Context, args []string) error {
	store, err := d.place.open(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	info, err := findRun(ctx, store, args[0])
	if err != nil {
		return err
	}
	open, err := pausesOf(ctx, store, info.ID, false)
	if err != nil {
		return err
	}
	chosen, err := d.choosePauses(info, open, args[1:])
	if err != nil {
		return err
	}
	if d.andResume {
		return d.resume(ctx, store, info, func() error { return d.decide(ctx, store, chosen) })
	}
	if err := d.decide(ctx, store, chosen); err != nil {
		return err
	}
	if left := len(open) - len(chosen); left > 0 {
		d.notef("The run has %s left.", count(left, "open pause"))
	}
	if r, err := readRecipe(ctx, store, info.ID); errors.Is(err, errForeignRun) {
		d.notef("The run goes on when the program that began it resumes it.")
	} else if err == nil && r.Served {
		d.notef("The run goes on in \"agentmesh serve\", or with:\n  %s", d.place.command("resume", shortID(info.ID)))
	} else {
		d.notef("Go on with:\n  %s", d.place.command("resume", shortID(info.ID)))
	}
	if d.asJSON {
		return d.printJSON(chosen)
	}
	return nil
}

func (d *decider) choosePauses(info run.Info, open []harness.Pause, prefix []string) ([]harness.Pause, error) {
	if len(open) == 0 {
		return nil, failf(exitUsage, "run %s is %s, and has no open pause", shortID(info.ID), info.Status)
	}
	chosen := slices.DeleteFunc(slices.Clone(open), func(p harness.Pause) bool { return len(prefix) > 0 && !strings.HasPrefix(p.ID, prefix[0]) })
	if len(chosen) == 1 || len(chosen) > 1 && d.all {
		return chosen, nil
	}
	noteSome(d.console, open, func(p harness.Pause) string { return describePause(p) + d.place.decisionCommands(p) })
	if len(chosen) == 0 {
		return nil, failf(exitUsage, "no open pause of run %s begins with %q", shortID(info.ID), prefix[0])
	}
	return nil, failf(exitUsage, "run %s has %s; name one, or give --all", shortID(info.ID), count(len(open), "open pause"))
}

// decide records nothing unless the flags suit every pause. It leaves each as it is then stored.
func (d *decider) decide(ctx context.Context, store run.Store, pauses []harness.Pause) (err error) {
	decisions := make([]harness.Decision, len(pauses))
	for i, p := range pauses {
		if decisions[i], err = d.decision(p); err != nil {
			return err
		}
		if decisions[i].By = d.by; d.by == "" {
			decisions[i].By = currentUser()
		}
	}
	for i, p := range pauses {
		if err := harness.Decide(ctx, store, p.ID, decisions[i]); err != nil {
			return err
		}
		if pauses[i], err = harness.PauseOf(ctx, store, p.ID); err != nil {
			return err
		}
		d.notef("%s: %s", placeOf(p), describeDecision(pauses[i]))
	}
	return nil
}

func describeDecision(p harness.Pause) string {
	d, how := p.Decision, "denied"
	switch {
	case d.Expired:
		return "expired"
	case d.Approved || demandOf(p) == wantsYes && string(d.Answer) == "true":
		how = "approved"
	case d.Answer != nil:
		how = fmt.Sprintf("answered %.200s", string(d.Answer))
	}
	if how += " by " + d.By; d.Reason != "" {
		how += ": " + d.Reason
	}
	return plain.Line(how)
}
