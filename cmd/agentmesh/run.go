package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

func runCommand(c *console) *cobra.Command {
	s := &session{console: c, place: &storeFlag{}, recipe: &recipe{Version: recipeVersion}}
	var inputFile string
	cmd := &cobra.Command{
		Use:   "run FILE [INPUT...]",
		Short: "Run a workflow",
		Long: `Run a workflow. The input is the arguments, --input-file, or else what is piped in.

Only the result goes to stdout. Ctrl-C leaves a run that "agentmesh runs resume" goes on with.`,
		Example: `  agentmesh run workflow.yaml --offline "We ship on Friday."
  git diff | agentmesh run workflow.yaml --max-cost 0.25 --json`,
		Args: takes(1, -1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return completeWorkflowFiles(cmd, args, typed)
		},
		RunE: action(func(ctx context.Context, args []string) error {
			return s.refused(ctx, s.start(ctx, args[0], args[1:], inputFile))
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&inputFile, "input-file", "i", "", "read the input from `FILE`, or from stdin for -")
	s.recipe.register(cmd)
	s.place.register(flags)
	s.register(cmd)
	return cmd
}

// start begins a run. It stores nothing until the file, its grants and the input have passed.
func (s *session) start(ctx context.Context, path string, words []string, inputFile string) error {
	s.recipe.MaxCost = model.USD(s.maxCost)
	w, h, err := s.recipe.bind(ctx, path, s.place, s.offlineDelay)
	if err != nil {
		return err
	}
	defer h.close()
	input, err := readInput(ctx, s.console, words, inputFile)
	if err != nil {
		return err
	}
	store, err := s.place.create(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	s.workflow, s.store, s.id = w, store, run.NewID()
	if s.pipeline, err = s.workflow.Compile(mesh.WithStore(recipeStore{store, s.recipe})); err != nil {
		return err
	}
	return s.drive(ctx, s.pipeline.Stream(ctx, workflow.State{Input: input}, mesh.WithRunID(s.id)))
}
