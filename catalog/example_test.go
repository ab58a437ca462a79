package catalog_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentmesh/agentmesh/catalog"
)

// models stands for what the openrouter client's Catalog method returns.
var models = catalog.Static(
	catalog.Model{ID: "acme/large", ContextLength: 1_000_000, Parameters: []string{"tools"}, Pricing: tokens("0.000003", "0.000015")},
	catalog.Model{ID: "acme/mini", ContextLength: 128_000, Parameters: []string{"tools"}, Pricing: tokens("0.00000025", "0.000002")},
	catalog.Model{ID: "acme/mini:free", ContextLength: 128_000, Parameters: []string{"tools"}, Pricing: tokens("0", "0")},
	catalog.Model{ID: "acme/auto", ContextLength: 2_000_000, Parameters: []string{"tools"}, Pricing: tokens("-1", "-1")},
)

func ExampleCheapest() {
	ctx := context.Background()
	m, err := catalog.Cheapest(ctx, models, catalog.Query{Tools: true, MinContext: 128_000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.ID, m.Pricing.Prompt.PerMillionString())
	// Output: acme/mini $0.25
}

func ExampleFind() {
	found, err := catalog.Find(context.Background(), models, catalog.Query{IncludeFree: true, IncludeUnpriced: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range found {
		fmt.Println(m.ID, m.Pricing.Completion.PerMillionString())
	}
	// Output:
	// acme/mini:free $0
	// acme/mini $2
	// acme/large $15
	// acme/auto variable
}

func ExampleStatic() {
	private := catalog.Static(catalog.Model{
		ID:            "local/llama",
		ContextLength: 32_000,
		Parameters:    []string{"tools"},
		Pricing:       catalog.Pricing{Prompt: catalog.MustPrice("0"), Completion: catalog.MustPrice("0")},
	})

	m, err := private.Get(context.Background(), "local/llama")
	fmt.Println(m.SupportsTools(), m.Free(), err)
	_, err = private.Get(context.Background(), "local/lama")
	fmt.Println(err)
	// Output:
	// true true <nil>
	// model not found: "local/lama"; did you mean "local/llama"?
}

func ExamplePricing_Worst() {
	pricing := catalog.Pricing{
		Prompt:     catalog.MustPrice("0.000003"),
		Completion: catalog.MustPrice("0.000015"),
		Tiers: []catalog.Tier{
			{AbovePromptTokens: 200_000, Pricing: catalog.Pricing{Prompt: catalog.MustPrice("0.000006")}},
		},
	}
	fmt.Println(pricing.Estimate(10_000, 1000))
	fmt.Println(pricing.Worst().Estimate(10_000, 1000))
	fmt.Println(pricing.Worst().Prompt.PerMillion())
	// Output:
	// 0.045 <nil>
	// 0.075 <nil>
	// 6 <nil>
}
