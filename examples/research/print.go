package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

func printReport(out io.Writer, r Report, finished bool) {
	var status string
	switch {
	case !finished && r.Text == "":
		return
	case !finished:
		status = "This is a draft: its review did not finish."
	case len(r.Doubts) > 0:
		status = "Reviewed, since the writer had doubts:"
	default:
		status = "Not reviewed, since the writer had no doubts."
	}
	for _, doubt := range r.Doubts {
		status += "\n- " + doubt
	}
	fmt.Fprint(out, demo.Clean(fmt.Sprintf("\n# %s\n\n%s\n\n%s\n", r.Question, r.Text, status)))
}

func printBill(out io.Writer, bill run.Bill) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(agent, modelID string, u model.Usage) {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%s\n",
			agent, demo.Clean(modelID), u.ModelCalls, u.PromptTokens, u.CompletionTokens, cost(u))
	}
	fmt.Fprintln(table, "\nAGENT\tMODEL\tCALLS\tTOKENS IN\tTOKENS OUT\tCOST")
	for _, line := range bill {
		row(line.Agent, line.Model, line.Usage)
	}
	row("Total", "", bill.Total())
	table.Flush()
}

// cost does not pass off as free a call whose price never arrived, such as one
// that was interrupted.
func cost(u model.Usage) string {
	if u.UnpricedCalls > 0 {
		return fmt.Sprintf("at least $%s (%d of unknown cost)", u.Cost, u.UnpricedCalls)
	}
	return "$" + u.Cost.String()
}
