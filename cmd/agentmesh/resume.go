package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

func resumeCommand(c *console, place *storeFlag) *cobra.Command {
	s := &session{console: c, place: place}
	var offline bool
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a run, or print the result of one that has completed",
		Long: `Go on with a run, or print the result of one that has completed.

The run keeps the workflow, model, grants and limits that it began with, whatever has
become of its file. No call that it has finished is made again.`,
		Args: takes(1, 1), ValidArgsFunction: place.completeRuns(run.Paused, run.Suspended, run.Running, run.Failed, run.Cancelled),
		RunE: action(func(ctx context.Context, args []string) error {
			store, err := place.open(ctx)
			if err != nil {
				return s.refused(ctx, err)
			}
			defer store.Close()
			info, err := findRun(ctx, store, args[0])
			if err == nil {
				err = s.resume(ctx, store, info, func() error {
					if offline && !s.recipe.Offline {
						return failf(exitUsage, "run %s began with real models, so it cannot go on offline", shortID(info.ID))
					}
					return nil
				})
			}
			return s.refused(ctx, err)
		}),
	}
	cmd.Flags().BoolVar(&offline, "offline", false, "refuse the run unless it began offline; such a run always goes on offline")
	s.register(cmd)
	return cmd
}

// resume goes on with a run. It calls first once nothing else stands in the way.
func (s *session) resume(ctx context.Context, store run.Store, info run.Info, first func() error) (err error) {
	s.store, s.id = store, info.ID
	if s.recipe, err = readRecipe(ctx, store, s.id); err != nil {
		return err
	}
	stored, err := inspect(s.recipe.Types, s.recipe.load)
	if err != nil {
		return fmt.Errorf("the stored workflow of run %s no longer loads:\n%w", shortID(s.id), err)
	}
	// A completed run only gives its result, for which it needs neither key nor folders.
	if s.workflow = stored.Workflow; info.Status != run.Completed {
		h, err := openHost(ctx, s.recipe, model.USD{}, s.offlineDelay)
		if err != nil {
			return err
		}
		defer h.close()
		if h.client == nil && stored.needsModel() {
			return failf(exitSetup, "OPENROUTER_API_KEY is not set, and run %s began without --offline", shortID(s.id))
		}
		if s.workflow, err = s.recipe.load(h.Host); err != nil {
			return failf(exitSetup, "the workspace or an MCP server of run %s cannot be opened: %w", shortID(s.id), err)
		}
	}
	store = s.recipe.view(store)
	if s.pipeline, err = s.workflow.Compile(mesh.WithStore(store)); err != nil {
		return err
	}
	if s.recipe.Served {
		recorder, err := s.recordEvents(ctx)
		if err != nil {
			return err
		}
		defer recorder.Close()
	}
	if err := first(); err != nil {
		return err
	}
	if err := s.recipe.limit(ctx, store, s.id, model.USD(s.maxCost)); err != nil {
		return err
	}
	ctx = journal.WithCostCap(ctx, s.recipe.LaterCost)
	if info.Status == run.Running {
		s.notef("Run %s is marked as running. Waiting up to 11 seconds to see whether its process lives.", shortID(s.id))
	}
	s.spent = info.Usage
	return s.drive(ctx, s.pipeline.ResumeStream(ctx, s.id))
}

// stateSoFar joins the branches of a stored run, which may be at work.
func stateSoFar(ctx context.Context, pipeline *mesh.Pipeline[workflow.State], id string) (workflow.State, error) {
	all := workflow.State{Outputs: map[string]string{}, Omitted: map[string]bool{}}
	for step, err := range pipeline.History(ctx, id) {
		if err != nil {
			return all, err
		}
		if all.Input = step.State.Input; step.State.Omitted[step.Node] {
			all.Omitted[step.Node] = true
			delete(all.Outputs, step.Node)
		}
		if output, ok := step.State.Outputs[step.Node]; ok {
			all.Outputs[step.Node] = output
			delete(all.Omitted, step.Node)
		}
		// A recovery node gives its output under another's name.
		for node, output := range step.State.Outputs {
			if _, known := all.Outputs[node]; !known && !all.Omitted[node] {
				all.Outputs[node] = output
			}
		}
	}
	return all, nil
}
