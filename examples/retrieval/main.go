// Retrieval answers a question from the files of a folder: it embeds their passages,
// reranks those nearest to the question, and has an agent answer from the best.
//
//	go run ./examples/retrieval "a question" [folder]
//
// The folder is docs by default. With OPENROUTER_API_KEY set it uses OpenRouter, which is
// sent every passage, and spends at most 25 cents. Without, it uses a local stand-in.
//
// Read search.go first.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/examples/internal/library"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

const usage = `usage: retrieval "a question" [folder]

Answers the question from the text files in the folder (default: docs).`

func main() {
	os.Exit(command(demo.Interruptible(), os.Args[1:], os.Stdout, os.Stderr))
}

// command returns the exit code.
func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 1 {
		args = []string{args[0], "docs"}
	}
	if len(args) != 2 || strings.TrimSpace(args[0]) == "" || strings.HasPrefix(args[0], "-") {
		fmt.Fprintln(stderr, usage)
		return demo.ExitUsage
	}
	return demo.ExitCode(ctx, stderr, "retrieval", retrieve(ctx, args[0], args[1], stdout, stderr))
}

func retrieve(ctx context.Context, question, folder string, stdout, stderr io.Writer) error {
	index, err := library.Open(ctx, folder)
	if err != nil {
		return err
	}
	if len(index.Skipped) > 0 {
		fmt.Fprintf(stderr, "Files skipped: %d, such as %s\n", len(index.Skipped), demo.Clean(index.Skipped[0].Error()))
	}
	passages := index.Passages()
	if len(passages) == 0 {
		return fmt.Errorf("the folder %q has no text", folder)
	}
	cfg, stop := demo.Config(stdout, standIn)
	defer stop()
	client, err := openrouter.New(cfg)
	if err != nil {
		return err
	}
	defer client.Close()

	// One budget covers the vectors, the ranking and the answer, and adds up their bills.
	ctx = harness.WithBudget(ctx, harness.Budget{MaxCost: model.MustUSD("0.25")})
	defer func() { fmt.Fprintf(stdout, "\n%s\n", harness.Spent(ctx).Usage) }()

	sources, err := searcher{client.Embedder(), client.Reranker()}.search(ctx, question, passages)
	if err != nil {
		return err
	}
	text, err := answer(ctx, client, question, sources)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s\n\nSources:\n", demo.Clean(text))
	for i, source := range sources {
		fmt.Fprintf(stdout, "[%d] %s:%d\n", i+1, demo.Clean(source.File), source.Line)
	}
	return nil
}

func answer(ctx context.Context, chat model.Chat, question string, sources []library.Hit) (string, error) {
	writer, err := agent.New(chat, agent.Config{
		Role: "Librarian",
		Goal: "Answer only from the numbered sources, and cite them as [1]. If they do not hold the answer, say so.",
	})
	if err != nil {
		return "", err
	}
	var task strings.Builder
	fmt.Fprintf(&task, "Question: %s", strings.Join(strings.Fields(question), " "))
	for i, source := range sources {
		fmt.Fprintf(&task, "\n[%d] %s", i+1, strings.Join(strings.Fields(source.Text), " "))
	}
	res, err := writer.Run(ctx, agent.Task{Description: task.String()})
	return res.Output, err
}
