package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

var modelOrders = map[string]func(a, b catalog.Model) int{
	"price":      func(_, _ catalog.Model) int { return 0 }, // as catalog.Find has them
	"prompt":     func(a, b catalog.Model) int { return a.Pricing.Prompt.Cmp(b.Pricing.Prompt) },
	"completion": func(a, b catalog.Model) int { return a.Pricing.Completion.Cmp(b.Pricing.Completion) },
	"context":    func(a, b catalog.Model) int { return cmp.Compare(b.ContextLength, a.ContextLength) },
	"newest":     func(a, b catalog.Model) int { return b.Created.Compare(a.Created) },
	"id":         func(a, b catalog.Model) int { return strings.Compare(a.ID, b.ID) },
}

// modelBrowser is "agentmesh models".
type modelBrowser struct {
	*console
	query                 catalog.Query
	search                string
	inputs                []string
	order                 *choice
	limit                 uint
	free, offline, asJSON bool
}

func modelsCommand(c *console) *cobra.Command {
	b := &modelBrowser{console: c}
	cmd := &cobra.Command{
		Use:   "models [ID]",
		Short: "List models with their prices, or the endpoints of one",
		Example: `  agentmesh models --tools --min-context 200000 --limit 10
  agentmesh models openai/gpt-5-mini`,
		Args: takes(0, 1), ValidArgsFunction: cobra.NoFileCompletions, RunE: action(b.run),
	}
	flags := cmd.Flags()
	flags.StringVarP(&b.search, "search", "s", "", "only models with all these `WORDS` in their id or name")
	flags.StringSliceVar(&b.query.Authors, "author", nil, "only models by these `MAKERS`, such as openai,anthropic")
	flags.StringSliceVar(&b.inputs, "input", nil, "only models that read these `KINDS`: image, file, audio, video")
	flags.BoolVar(&b.query.Tools, "tools", false, "only models that call tools")
	flags.BoolVar(&b.query.StructuredOutput, "structured", false, "only models with structured output")
	flags.BoolVar(&b.query.Reasoning, "reasoning", false, "only models that reason")
	flags.BoolVar(&b.free, "free", false, "only free models, which are otherwise left out")
	flags.IntVar(&b.query.MinContext, "min-context", 0, "the least context, in `TOKENS`")
	flags.Var((*dollars)(&b.query.MaxPromptPrice), "max-prompt-price", "the most for a million prompt tokens")
	flags.Var((*dollars)(&b.query.MaxCompletionPrice), "max-completion-price", "the most for a million completion tokens")
	flags.UintVar(&b.limit, "limit", 0, "the most models to list")
	flags.BoolVar(&b.offline, "offline", false, "list the stand-in's made-up catalog")
	b.order = choiceFlag(cmd, "sort", "the order", "price", "prompt", "completion", "context", "newest", "id")
	jsonFlag(cmd, &b.asJSON)
	return cmd
}

func (b *modelBrowser) run(ctx context.Context, args []string) error {
	cfg, err := serviceConfig()
	if b.offline {
		server := openroutertest.NewServer()
		defer server.Close()
		cfg = server.Config()
		b.notef("Offline: this is the catalog of a local stand-in, and its prices are not real.")
	} else if err != nil {
		return err
	}
	client, err := newClient(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	if len(args) == 0 {
		return b.list(ctx, client.Catalog())
	}
	err = b.show(ctx, client.Catalog(), args[0])
	if errors.Is(err, catalog.ErrNotFound) {
		return failf(exitUsage, "%w\nTo search: agentmesh models --search %s", err, shellWord(args[0]))
	}
	return err
}

func (b *modelBrowser) list(ctx context.Context, c catalog.Catalog) error {
	q := b.query
	q.IncludeFree, q.IncludeUnpriced, q.Where = b.free, true, b.matches
	for _, kind := range b.inputs {
		if !slices.Contains([]string{"text", "image", "file", "audio", "video"}, kind) {
			return failf(exitUsage, "--input %q: give any of image, file, audio, video", kind)
		}
		q.Inputs = append(q.Inputs, model.Modality(kind))
	}
	models, err := catalog.Find(ctx, c, q)
	if err != nil {
		return err
	}
	if slices.SortStableFunc(models, modelOrders[b.order.String()]); b.limit > 0 {
		models = models[:min(uint(len(models)), b.limit)]
	}
	listings := make([]listing, len(models))
	for i, m := range models {
		listings[i] = listingOf(m, b.offline)
	}
	switch {
	case b.asJSON:
		return b.printJSON(listings)
	case len(models) == 0:
		b.notef("No model matches.")
		return nil
	}
	return b.print(modelTable(listings).String())
}

func (b *modelBrowser) matches(m catalog.Model) bool {
	names := strings.ToLower(m.ID + " " + m.Name)
	missing := func(word string) bool { return !strings.Contains(names, word) }
	return (m.Free() || !b.free) && !slices.ContainsFunc(strings.Fields(strings.ToLower(b.search)), missing)
}

func (b *modelBrowser) show(ctx context.Context, c *catalog.Cache, id string) error {
	m, err := c.Get(ctx, id)
	if err != nil {
		return err
	}
	endpoints, err := c.Endpoints(ctx, id)
	if err != nil {
		return err
	}
	l := listingOf(m, b.offline)
	if l.Endpoints = offersOf(endpoints); b.asJSON {
		return b.printJSON(l)
	}
	return b.print(modelTable([]listing{l}).String() + "\n" + offerTable(l.Endpoints).String())
}
