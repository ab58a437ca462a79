package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

func printTable(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORKLOAD\tLIBRARY\tTIME\tBYTES\tALLOCS\tSPEED AGAINST THE BEST PEER")
	for _, r := range results {
		name, ratio := r.workload, r.ratio()
		for _, f := range r.figures {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%s\n", name, f.library, formatTime(f.nanoseconds), f.bytes, f.allocs, ratio)
			name, ratio = "", ""
		}
	}
	return table.Flush()
}

// ratio says how many times as fast as its fastest peer agentmesh is.
func (r result) ratio() string {
	ours, peers := r.figures[0], r.figures[1:]
	if len(peers) == 0 {
		return ""
	}
	best := slices.MinFunc(peers, func(a, b figure) int { return cmp.Compare(a.nanoseconds, b.nanoseconds) })
	return fmt.Sprintf("%.2fx %s", best.nanoseconds/ours.nanoseconds, best.library)
}

func formatTime(nanoseconds float64) string {
	if nanoseconds < 1e6 {
		return fmt.Sprintf("%.2f µs", nanoseconds/1e3)
	}
	return fmt.Sprintf("%.2f ms", nanoseconds/1e6)
}
