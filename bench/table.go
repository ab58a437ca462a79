package main

import (
	"fmt"
	"io"
	"strings"
)

// table returns the results in Markdown.
func table(results []result) string {
	var out strings.Builder
	row := func(cells ...string) { fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | ")) }
	row("Workload", "Measure", "agentmesh", "Peers", "Ratio", "Target", "Met")
	row("---", "---", "--:", "---", "---", "---", "---")
	for _, r := range results {
		w := r.workload
		var peers, ratios, targets []string
		for _, f := range r.figures[1:] {
			peers = append(peers, f.library+" "+w.meter.format(f))
		}
		verdict := "yes"
		for _, t := range w.targets {
			ratio, met := t.judge(r.figures)
			ratios, targets = append(ratios, ratio), append(targets, t.String())
			if !met {
				verdict = "no"
			}
		}
		if len(w.targets) == 0 {
			verdict = ""
		}
		measure := w.meter.String()
		if w.unit != "" {
			measure += " a " + w.unit
		}
		row(w.name, measure, w.meter.format(r.figures[0]),
			strings.Join(peers, "; "), strings.Join(ratios, "; "), strings.Join(targets, "; "), verdict)
	}
	return out.String()
}

func (m meter) String() string {
	return [...]string{elapsed: "time", cpu: "CPU", memory: "memory"}[m]
}

func (m meter) format(f figure) string {
	switch {
	case m == memory:
		return fmt.Sprintf("%.1f KiB (%.0f connections, %.1f s)", f.Cost/1024, f.Connections, f.Seconds)
	case f.Cost < 1e6:
		return fmt.Sprintf("%.2f µs", f.Cost/1e3)
	default:
		return fmt.Sprintf("%.2f ms", f.Cost/1e6)
	}
}

func printAllocations(out io.Writer, r result) {
	for _, f := range r.figures {
		fmt.Fprintf(out, "  %-10s %12s %10.0f B %8.1f allocs\n", f.library, r.workload.meter.format(f), f.Bytes, f.Allocs)
	}
}
