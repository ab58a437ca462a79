package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

// details is what "runs show" says. Of a run that a Go program began, it has only the
// summary and the pauses.
type details struct {
	summary
	File    string                     `json:"file,omitempty"`
	Model   string                     `json:"model,omitempty"`
	MaxCost model.USD                  `json:"max_cost,omitzero"`
	Grants  *grants                    `json:"grants,omitempty"`
	Input   string                     `json:"input,omitempty"`
	Outputs map[string]json.RawMessage `json:"outputs,omitempty"`
	// Failures are those that a completed run was carried past.
	Failures []failure       `json:"failures,omitempty"`
	Pauses   []harness.Pause `json:"pauses"`

	nodes []string
	state workflow.State
}

func showCommand(c *console, place *storeFlag) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show RUN", Short: "Show a run with its outputs so far, and what it waits for", Args: takes(1, 1), ValidArgsFunction: place.completeRuns(),
		RunE: place.with(func(ctx context.Context, store run.Store, args []string) error {
			info, err := findRun(ctx, store, args[0])
			if err != nil {
				return err
			}
			d, err := detailsOf(ctx, store, info)
			switch {
			case err != nil:
				return err
			case asJSON:
				return c.printJSON(d)
			}
			return c.show(d.facts().String() + d.texts(place))
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func detailsOf(ctx context.Context, store run.Store, info run.Info) (*details, error) {
	r, err := recipeIfAny(ctx, store, info.ID)
	if err != nil {
		return nil, err
	}
	pauses, err := pausesOf(ctx, store, info.ID, true)
	d := &details{summary: summaryOf(info, r), Pauses: listed(pauses)}
	if err != nil || r == nil {
		return d, err
	}
	stored, err := inspect(r.Types, r.load)
	if err != nil {
		return nil, err
	}
	pipeline, err := stored.Compile(mesh.WithStore(r.view(store)))
	if err != nil {
		return nil, err
	}
	if info.Status == run.Completed {
		var res result
		res, err = pipeline.Resume(ctx, info.ID)
		d.state, d.Failures = res.State, failuresOf(res)
	} else {
		d.state, err = stateSoFar(ctx, pipeline, info.ID)
	}
	d.File, d.Model, d.MaxCost, d.Grants = r.File, r.Model, r.maxCost(), &r.Grants
	d.Input, d.Outputs, d.nodes = d.state.Input, stored.Values(d.state), stored.Nodes()
	return d, err
}

func (d *details) facts() (rows table) {
	fact := func(name, value string) {
		if value != "" {
			rows.add(name, value)
		}
	}
	fact("Run", d.RunID)
	fact("Workflow", d.Workflow)
	fact("File", d.File)
	fact("Status", string(d.Status))
	if d.Status.Ended() {
		fact("Error", d.Error)
	}
	for _, f := range d.Failures {
		fact("Failure", f.String())
	}
	fact("Began", d.Created.Local().Format(time.DateTime))
	fact("Updated", d.Updated.Local().Format(time.DateTime))
	fact("Model", d.Model)
	if d.Status == run.Running {
		fact("Spent", d.Usage.String()+", before it last started")
	} else {
		fact("Spent", d.Usage.String())
	}
	fact("Max cost", (*dollars)(&d.MaxCost).String())
	if d.Grants != nil {
		fact("Grants", d.Grants.String())
	}
	fact("Note", d.Notice)
	return rows
}

func (d *details) texts(place *storeFlag) string {
	var b strings.Builder
	if d.Input != "" {
		b.WriteString("\nInput:\n" + quoted(d.Input))
	}
	for _, node := range d.nodes {
		if output, ok := d.state.Outputs[node]; ok {
			fmt.Fprintf(&b, "\nOutput of %s:\n%s", plain.Line(node), quoted(output))
		}
	}
	for _, p := range d.Pauses {
		if b.WriteString("\n" + describePause(p)); p.Decision != nil {
			b.WriteString("  " + describeDecision(p) + "\n")
		} else if !d.Status.Ended() {
			b.WriteString(place.decisionCommands(p))
		}
	}
	if d.Grants != nil && (d.Status == run.Paused || d.Status == run.Suspended) {
		fmt.Fprintf(&b, "\nGo on with:\n  %s\n", place.command("resume", shortID(d.RunID)))
	}
	return b.String()
}
