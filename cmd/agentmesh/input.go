package main

import (
	"context"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/internal/plain"
)

// maxInputMB is about as much as the longest context of a model holds.
const maxInputMB = 4

// readInput touches stdin only if it is asked for, or is a pipe or file and nothing else is given.
func readInput(ctx context.Context, c *console, words []string, path string) (text string, err error) {
	if len(words) == 1 && words[0] == "-" && path == "" {
		words, path = nil, "-"
	}
	from := "stdin"
	switch {
	case len(words) > 0 && path != "":
		return "", failf(exitUsage, "the input is given both as arguments and by --input-file; keep one")
	case len(words) > 0:
		from = "the arguments"
		text, err = plain.Read(strings.NewReader(strings.Join(words, " ")), maxInputMB)
	case path != "" && path != "-":
		from = path
		text, err = await(ctx, func() (string, error) { return readTextFile(path) })
	case path == "-" || c.keyboard == nil:
		reminder := time.AfterFunc(3*time.Second, func() { c.notef("Reading the input from stdin, until that ends.") })
		defer reminder.Stop()
		text, err = await(ctx, func() (string, error) { return plain.Read(c.in, maxInputMB) })
	}
	if err != nil && ctx.Err() == nil {
		return "", failf(exitUsage, "the input from %s: %w", from, err)
	}
	return text, err
}
