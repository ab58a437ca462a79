// Digest summarises the documents of a folder in parallel, and prints what each
// cost. A document that fails is reported, and the others go on.
//
//	go run ./examples/digest [folder]
//
// The default folder is examples/digest/sample, in which one file is not text.
// With OPENROUTER_API_KEY set it uses OpenRouter, which is sent the documents.
// Without, it uses a local stand-in.
//
// Read pipeline.go first.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/run"
)

const (
	usage         = "usage: digest [folder]"
	defaultFolder = "examples/digest/sample"
)

func main() {
	os.Exit(command(demo.Interruptible(), os.Args[1:], os.Stdout, os.Stderr))
}

// command returns the exit code.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		args = []string{defaultFolder}
	}
	if len(args) > 1 || strings.HasPrefix(args[0], "-") {
		fmt.Fprintln(stderr, usage)
		return demo.ExitUsage
	}
	return demo.ExitCode(ctx, stderr, "digest", digest(ctx, args[0], stdout, stderr))
}

// digest writes the summaries and their cost to stdout, and progress to stderr.
func digest(ctx context.Context, path string, stdout, stderr io.Writer) error {
	folder, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	names, err := list(folder.FS())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}

	cfg, stop := demo.Config(stdout, standIn)
	defer stop()
	client, err := openrouter.New(cfg)
	if err != nil {
		return err
	}
	pipeline, err := newPipeline(client, folder.FS())
	if err != nil {
		return err
	}

	var res mesh.Result[Digest]
	done := 0
	for e, failure := range pipeline.Stream(ctx, Digest{Names: names}) {
		if e.Kind == run.ItemFinished {
			done++
			fmt.Fprintf(stderr, "[%d/%d] %s\n", done, e.Count, oneLine(names[e.Index]))
		}
		if last, ok := mesh.ResultOf[Digest](e); ok {
			res, err = last, failure
		}
	}
	// A run that failed or was interrupted still has its bill.
	printDigest(stdout, res)
	if err == nil && len(res.Failures) == len(names) {
		return errors.New("every document failed")
	}
	return err
}
