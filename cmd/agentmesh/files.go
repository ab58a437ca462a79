package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/workflow"
)

// verdict is what validate --json says of one file.
type verdict struct {
	File   string   `json:"file"`
	Valid  bool     `json:"valid"`
	Name   string   `json:"name,omitempty"`
	Nodes  []string `json:"nodes,omitempty"`
	Tools  []string `json:"tools,omitempty"`
	Needs  *grants  `json:"needs,omitempty"`
	Faults []fault  `json:"faults,omitempty"`
}

type fault struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func judge(ctx context.Context, path string, opts *reading, bound binding) (verdict, error) {
	v, started := verdict{File: path}, &servers{binding: &bound}
	defer started.close()
	file, err := opts.inspect(path)
	if err == nil {
		err = file.checkServers(ctx, started)
	}
	if faulty, ok := errors.AsType[*workflow.LoadError](err); ok {
		for _, f := range faulty.Faults {
			v.Faults = append(v.Faults, fault{f.File, f.Line, f.Err.Error()})
		}
		return v, err
	} else if err != nil {
		v.Faults = []fault{{File: path, Message: err.Error()}}
		return v, err
	}
	v.Valid, v.Name, v.Nodes, v.Needs = true, file.Name(), file.Nodes(), new(file.needs())
	for _, spec := range file.Tools() {
		v.Tools = append(v.Tools, spec.Name)
	}
	return v, nil
}

func (v verdict) String() string {
	needs := "no grants"
	if flags := v.Needs.String(); flags != "" {
		needs = flags
	}
	return fmt.Sprintf("%s: %q is valid, with %s; a run needs %s\n", v.File, v.Name, count(len(v.Nodes), "node"), needs)
}

func validateCommand(c *console) *cobra.Command {
	var opts reading
	var bound binding
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Check workflow files, and say which grants a run needs",
		Args:  takes(1, -1), ValidArgsFunction: completeWorkflowFiles,
		RunE: action(func(ctx context.Context, paths []string) (err error) {
			var verdicts []verdict
			worst := exitOK
			for _, path := range paths {
				v, faults := judge(ctx, path, &opts, bound)
				if verdicts, worst = append(verdicts, v), max(worst, codeOf(ctx, faults)); faults != nil {
					c.complain(faults)
				} else if !asJSON {
					err = cmp.Or(err, c.show(v.String()))
				}
			}
			if asJSON {
				err = c.printJSON(verdicts)
			}
			return cmp.Or[error](err, &exitError{code: worst})
		}),
	}
	opts.register(cmd)
	bound.register(cmd)
	jsonFlag(cmd, &asJSON)
	return cmd
}

// viewCommand prints what view makes of one file.
func viewCommand(c *console, use, short string, view func(*workflow.Workflow) (string, error)) *cobra.Command {
	var opts reading
	cmd := &cobra.Command{
		Use: use, Short: short, Args: takes(1, 1), ValidArgsFunction: completeWorkflowFiles,
		RunE: action(func(_ context.Context, args []string) error {
			file, err := opts.inspect(args[0])
			if err != nil {
				return err
			}
			text, err := view(file.Workflow)
			if err != nil {
				return err
			}
			return c.print(text)
		}),
	}
	opts.register(cmd)
	return cmd
}

func graphCommand(c *console) *cobra.Command {
	var format *choice
	cmd := viewCommand(c, "graph FILE", "Draw a workflow for Mermaid or Graphviz", func(w *workflow.Workflow) (string, error) {
		pipeline, err := w.Compile()
		switch {
		case err != nil:
			return "", err
		case format.String() == "dot":
			return pipeline.DOT(), nil
		}
		return pipeline.Mermaid(), nil
	})
	format = choiceFlag(cmd, "format", "the diagram's language", "mermaid", "dot")
	return cmd
}

func exportCommand(c *console) *cobra.Command {
	return viewCommand(c, "export FILE", "Print a workflow as one file, with all that it names written in", func(w *workflow.Workflow) (string, error) {
		export, err := w.Export()
		return string(export), err
	})
}

func schemaCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of workflow files, for editors",
		Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(context.Context, []string) error { return c.print(ended(string(workflow.Schema()))) }),
	}
}
