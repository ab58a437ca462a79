// Pickmodel lists the cheapest models that have tools and 128k of context, and
// asks the first of them a question.
//
//	go run ./examples/pickmodel ["a question"]
//
// With OPENROUTER_API_KEY set it uses OpenRouter, and pays for one short
// answer. Without, it uses a local stand-in.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"text/tabwriter"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

const (
	defaultQuestion = "In one sentence, what is a context window?"
	tableRows       = 10
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, strings.Join(os.Args[1:], " "))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "pickmodel:", demo.Clean(err.Error()))
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, question string) error {
	cfg, stop := demo.Config(out, standIn)
	defer stop()
	client, err := openrouter.New(cfg)
	if err != nil {
		return err
	}
	defer client.Close()

	// Both calls are served by one fetch of the catalog.
	query := catalog.Query{Tools: true, MinContext: 128_000}
	winner, err := catalog.Cheapest(ctx, client.Catalog(), query)
	if err != nil {
		return err
	}
	candidates, err := catalog.Find(ctx, client.Catalog(), query)
	if err != nil {
		return err
	}
	if err := printTable(out, candidates); err != nil {
		return err
	}

	question = cmp.Or(question, defaultQuestion)
	fmt.Fprintf(out, "\nAsking %s: %s\n", demo.Clean(winner.ID), demo.Clean(question))
	res, err := client.Complete(ctx, model.Request{
		Model:     winner.ID,
		Messages:  []model.Message{model.User(question)},
		MaxTokens: 2000,
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s\n\n%s\n", demo.Clean(res.Message.Text()), res.Usage)
	return nil
}

func printTable(out io.Writer, candidates []catalog.Model) error {
	shown := candidates[:min(len(candidates), tableRows)]
	fmt.Fprintf(out, "The cheapest %d of %d models with tools and 128k of context, priced per million tokens:\n\n",
		len(shown), len(candidates))
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tCONTEXT\tPROMPT\tCOMPLETION")
	for _, m := range shown {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", demo.Clean(m.ID), m.ContextLength,
			m.Pricing.Prompt.PerMillionString(), m.Pricing.Completion.PerMillionString())
	}
	return table.Flush()
}

// standIn answers in place of a model when there is no key.
func standIn(req openroutertest.Request) openroutertest.Reply {
	return openroutertest.Say(fmt.Sprintf("The stand-in for %s was asked %q.", req.Model, req.LastUserText()))
}
