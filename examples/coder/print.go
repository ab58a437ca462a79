package main

import (
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/run"
)

// follow prints a run's events as they happen, and returns its result.
func follow(events iter.Seq2[run.Event, error], out io.Writer) (res agent.Result, err error) {
	for event, failure := range events {
		fmt.Fprint(out, demo.Clean(describe(event)))
		if last, ok := agent.ResultOf(event); ok {
			res, err = last, failure
		}
	}
	return res, err
}

func describe(e run.Event) string {
	switch {
	case e.Kind == run.ToolStarted:
		return fmt.Sprintf("> %s %s\n", e.Name, e.Call.Arguments)
	case e.Kind == run.ToolFinished && e.Err != nil:
		return indent(e.Err.Error())
	case e.Kind == run.ToolFinished:
		return indent(e.Text)
	case e.Kind == run.DraftWithdrawn:
		return "> the answer is refused\n" + indent(e.Text)
	}
	return ""
}

func indent(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ") + "\n"
}

func printResult(out io.Writer, res agent.Result, verified bool) {
	line := func(format string, args ...any) { fmt.Fprintln(out, demo.Clean(fmt.Sprintf(format, args...))) }
	if verified {
		line("\nVerified: the tests passed after the last change.\n%s", res.Output)
	} else {
		line("\nNot verified.")
	}
	line("\nEvidence:")
	for _, e := range res.Evidence {
		fact := fmt.Sprintf("sha256 %.12s", e.Fields["sha256"])
		if e.ExitCode != nil {
			fact = fmt.Sprint("exit code ", *e.ExitCode)
		}
		if e.Void {
			fact += " (void: something changed afterwards)"
		}
		line("    %s %s: %s", e.Kind, e.Subject, fact)
	}
	for _, d := range res.Denials {
		line("Denied: %s %s: %s", d.Tool, d.Arguments, d.Reason)
	}
	line("Cost: %s, under a cap of $%s", res.Usage, budget.MaxCost)
}
