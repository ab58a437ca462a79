// Research answers a question from the files of a folder. One agent searches,
// one writes, and a third reviews the report if the writer has doubts.
//
//	go run ./examples/research "a question" [folder]
//
// The folder is docs by default. A file that is neither UTF-8 nor UTF-16 with a
// byte order mark is skipped, and named. With OPENROUTER_API_KEY set it uses
// OpenRouter, which is sent the passages that the search finds. Without, it uses a
// local stand-in.
//
// Read pipeline.go first, then agents.go.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/examples/internal/library"
	"github.com/agentmesh/agentmesh/examples/internal/standin"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
)

const usage = `usage: research "a question" [folder]

Answers the question from the text files in the folder (default: docs).
Put the question in quotes.`

// maxSkipsShown keeps a folder of pictures from filling the screen.
const maxSkipsShown = 10

func main() {
	os.Exit(command(demo.Interruptible(), os.Args[1:], os.Stdout, os.Stderr))
}

// command returns the exit code. A test's options go to fx.
func command(ctx context.Context, args []string, stdout, stderr io.Writer, options ...fx.Option) int {
	question, folder, ok := parse(args)
	if !ok {
		fmt.Fprintln(stderr, usage)
		return demo.ExitUsage
	}
	return demo.ExitCode(ctx, stderr, "research", research(ctx, question, folder, stdout, stderr, options))
}

func parse(args []string) (question, folder string, ok bool) {
	if len(args) == 1 {
		args = []string{args[0], "docs"}
	}
	if len(args) != 2 {
		return "", "", false
	}
	question = strings.Join(strings.Fields(args[0]), " ")
	isFlag := strings.HasPrefix(question, "-") && !strings.Contains(question, " ")
	return question, args[1], question != "" && !isFlag
}

// research writes the report and its bill to stdout, and progress to stderr.
func research(ctx context.Context, question, folder string, stdout, stderr io.Writer, options []fx.Option) error {
	index, err := library.Open(ctx, folder)
	if err != nil {
		return err
	}
	// The notice about the stand-in goes with the report, also into a file.
	cfg, stop := demo.Config(stdout, standin.Reply)
	defer stop()

	var pipeline *mesh.Pipeline[Report]
	app := fx.New(
		Wiring,
		fxmodule.OpenRouter(cfg),
		fx.Supply(index),
		fx.Populate(fx.Annotate(&pipeline, fx.ParamTags(`name:"research"`))),
		fx.NopLogger,
		fx.Options(options...),
	)
	if err := app.Start(ctx); err != nil {
		return err
	}
	defer app.Stop(context.WithoutCancel(ctx)) //nolint:errcheck // no run is left to drain

	fmt.Fprintf(stderr, "Searching %s (files read: %d, skipped: %d)\n", demo.Clean(folder), index.Files, len(index.Skipped))
	for _, why := range index.Skipped[:min(len(index.Skipped), maxSkipsShown)] {
		fmt.Fprintln(stderr, "  skipped", demo.Clean(why.Error()))
	}
	fmt.Fprintln(stderr)
	res, err := follow(pipeline.Stream(ctx, Report{Question: question}), stderr)
	// A run that failed or was interrupted still has its state and its bill.
	printReport(stdout, res.State, err == nil)
	printBill(stdout, res.Bill)
	return err
}
