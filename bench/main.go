// Bench measures agentmesh and its Go peers on the same work, and prints a
// Markdown table. Progress and allocations go to standard error.
//
//	go run . [-rounds 5] [-time 300ms] [-only regexp] [-wide]
//
// With -wide it prints another table, of agentmesh alone on large inputs and on a
// tenth of each, through Run, Stream and fx. There -only matches row/way, as in
// -only '^map/' or -only '/stream$'. That table has a row for PostgreSQL if
// AGENTMESH_TEST_POSTGRES holds the URL of a database in which it may create schemas.
//
// The same workloads are ordinary benchmarks too, for profiles and benchstat:
//
//	go test -bench 'Workloads/^fork-64$/agentmesh' -cpuprofile cpu.pprof
//	go test -bench 'Workloads/^map$/stream/agentmesh' -cpuprofile cpu.pprof
//
// To add a workload, see workloads.go or wide.go.
//
//go:debug x509usefallbackroots=1
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"testing"
	"time"
)

func main() {
	actAsChild()
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	rounds := flags.Int("rounds", 5, "how many measurements to take the median of")
	duration := flags.Duration("time", 300*time.Millisecond, "how long one measurement lasts")
	only := flags.String("only", "", "run only the workloads whose name matches this regular expression")
	wide := flags.Bool("wide", false, "measure how costs grow with size, instead of comparing with peers")
	_ = flags.Parse(os.Args[1:]) // exits on an error

	all, layout := workloads(fullCrowd), table
	if *wide {
		all, layout = wideWorkloads(1), growthTable
	}

	// testing.Benchmark takes its duration from a flag, and from nowhere else.
	testing.Init()
	err := flag.Set("test.benchtime", duration.String())
	if err == nil {
		err = compare(os.Stdout, os.Stderr, all, layout, *only, *rounds)
	}
	if err != nil {
		fatal(err)
	}
}

func fatal(err error) {
	fmt.Fprintln(os.Stderr, "bench:", err)
	os.Exit(1)
}

func compare(out, progress io.Writer, all []workload, layout func([]result) string, only string, rounds int) error {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	var results []result
	for _, w := range all {
		if !pattern.MatchString(w.name) {
			continue
		}
		fmt.Fprintln(progress, "measuring", w.name)
		r, err := measure(w, rounds)
		if err != nil {
			return err
		}
		printAllocations(progress, r)
		results = append(results, r)
	}
	if len(results) == 0 {
		return fmt.Errorf("no workload matches %q", only)
	}
	_, err = fmt.Fprintf(out, "\n%s\n%s", layout(results), conditions(rounds))
	return err
}
