package main

import (
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// generatedModels returns models of mixed abilities and prices, and the id of the
// cheapest that has tools and a context of 128,000.
func generatedModels(size int) (models []catalog.Model, cheapest string) {
	least := 0
	for i := range size {
		// A prime scatters the prices, and gives no two models the same.
		nanodollars := 50 + (i+1)*7919%100_003
		m := catalog.Model{
			ID:              fmt.Sprintf("maker%d/model-%d", i%60, i),
			ContextLength:   []int{8192, 32_000, 128_000, 200_000, 1_000_000}[i%5],
			MaxOutputTokens: 4096,
			Inputs:          []model.Modality{model.ModalityText, model.ModalityImage},
			Outputs:         []model.Modality{model.ModalityText},
			Parameters:      []string{"max_tokens", "seed", "stop", "temperature", "top_p"},
			Pricing: catalog.Pricing{
				Prompt:     catalog.MustPrice(fmt.Sprintf("%de-9", nanodollars)),
				Completion: catalog.MustPrice(fmt.Sprintf("%de-9", 4*nanodollars)),
			},
		}
		if i%3 != 0 {
			m.Parameters = append(m.Parameters, "tools")
			if m.ContextLength >= 128_000 && (cheapest == "" || nanodollars < least) {
				cheapest, least = m.ID, nanodollars
			}
		}
		models = append(models, m)
	}
	return models, cheapest
}

func cheapestModel(_ *fixture, _ way, size int) (operation, error) {
	models, want := generatedModels(size)
	c := catalog.Static(models...)
	return func(ctx context.Context) error {
		m, err := catalog.Cheapest(ctx, c, catalog.Query{Tools: true, MinContext: 128_000})
		return expect(m.ID, want, err)
	}, nil
}

// getEachModel looks up every model, so that a look-up which scanned the catalog
// would miss the target.
func getEachModel(_ *fixture, _ way, size int) (operation, error) {
	models, _ := generatedModels(size)
	c := catalog.Static(models...)
	return func(ctx context.Context) error {
		for i := range models {
			m, err := c.Get(ctx, models[i].ID)
			if err := expect(m.ID, models[i].ID, err); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
