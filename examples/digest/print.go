package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
)

func printDigest(out io.Writer, res mesh.Result[Digest]) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nDOCUMENT\tTOKENS\tCOST\tSUMMARY")
	for i, item := range res.State.Summaries {
		summary := item.Value
		if item.Err != nil {
			summary = "FAILED: " + item.Err.Error()
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", oneLine(res.State.Names[i]), item.Usage.TotalTokens, cost(item.Usage), oneLine(summary))
	}
	fmt.Fprintf(table, "Total\t%d\t%s\t%d failed\n", res.Usage.TotalTokens, cost(res.Usage), len(res.Failures))
	table.Flush()
}

// cost does not pass off as free a call whose price never arrived.
func cost(u model.Usage) string {
	if u.UnpricedCalls > 0 {
		return "at least $" + u.Cost.String()
	}
	return "$" + u.Cost.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(demo.Clean(text)), " ") }
