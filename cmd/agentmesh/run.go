package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

func runCommand(c *console) *cobra.Command {
	s := &session{console: c, place: &storeFlag{}, recipe: &recipe{Version: recipeVersion}}
	var opts reading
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
			s.recipe.Types, s.recipe.Grants.Read = opts.types, opts.folders
			return s.refused(ctx, s.start(ctx, args[0], args[1:], inputFile))
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&inputFile, "input-file", "i", "", "read the input from `FILE`, or from stdin for -")
	flags.StringVar(&s.recipe.Model, "model", "", "the `ID` of the model for agents that state none (default $AGENTMESH_MODEL, or "+defaultModel+")")
	flags.BoolVar(&s.recipe.Offline, "offline", false, "let a local stand-in answer: no key and no cost, and no real answers")
	opts.register(cmd)
	s.recipe.Grants.register(cmd)
	s.place.register(flags)
	s.register(cmd)
	return cmd
}

// start begins a run. It stores nothing until the file, its grants and the input have passed.
func (s *session) start(ctx context.Context, path string, words []string, inputFile string) error {
	file, err := (&reading{s.recipe.Types, slices.Concat(s.recipe.Grants.Read, s.recipe.Grants.Write)}).inspect(path)
	if err != nil {
		return err
	}
	if err := s.completeRecipe(file); err != nil {
		return err
	}
	h, err := openHost(s.recipe, s.recipe.MaxCost, s.offlineDelay)
	if err != nil {
		return err
	}
	defer h.close()
	if s.workflow, err = s.recipe.load(h.Host); err != nil {
		return file.explain(err, h.Host)
	}
	if err := s.place.outside(file.writable()); err != nil {
		return err
	}
	if file.needsModel() {
		if h.client == nil {
			return errNoKey
		}
		if err := s.recipe.Grants.checkModel(ctx, s.recipe.Model); err != nil {
			return err
		}
	}
	input, err := readInput(ctx, s.console, words, inputFile)
	if err != nil {
		return err
	}
	store, err := s.place.create(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	s.store, s.id = store, run.NewID()
	if s.pipeline, err = s.workflow.Compile(mesh.WithStore(recipeStore{store, s.recipe})); err != nil {
		return err
	}
	return s.drive(ctx, s.pipeline.Stream(ctx, workflow.State{Input: input}, mesh.WithRunID(s.id)))
}

// explain takes the faults that the file's export has under a host.
func (file *inspection) explain(err error, host workflow.Host) error {
	// The file has the lines that its author knows, but a pipe cannot be read again.
	if isRegular(file.path) {
		_, inFile := file.load(host)
		err = cmp.Or(inFile, err)
	}
	if errors.Is(err, workflow.ErrNotGranted) {
		return notGranted(err, file.needs())
	}
	return err
}

// completeRecipe adds to what the flags have put there.
func (s *session) completeRecipe(file *inspection) (err error) {
	r := s.recipe
	r.Model, r.MaxCost = cmp.Or(r.Model, os.Getenv("AGENTMESH_MODEL"), defaultModel), model.USD(s.maxCost)
	if !strings.Contains(r.Model, "/") && (r.Offline || os.Getenv("OPENROUTER_BASE_URL") == "") {
		return failf(exitUsage, "the model %q is no id such as %q; \"agentmesh models\" lists them", r.Model, defaultModel)
	}
	if r.File, err = filepath.Abs(file.path); err != nil {
		return err
	}
	if r.Grants, err = r.Grants.forFile(file.path); err != nil {
		return err
	}
	export, err := file.Export()
	r.Workflow = string(export)
	return err
}
