package catalog_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// benchmark runs op on a warm cache of the real catalog's size, and of ten
// times that. Three models in four have tools, as there.
func benchmark(b *testing.B, op func(*catalog.Cache) error) {
	for _, size := range []int{340, 3400} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			models := make(fixedSource, size)
			for i := range models {
				models[i] = catalog.Model{
					ID:            fmt.Sprintf("acme/model-%d", i),
					CanonicalSlug: fmt.Sprintf("acme/model-%d-20260101", i),
					ContextLength: 200_000,
					Pricing:       tokens(fmt.Sprintf("%de-9", 1+i*7919%5000), fmt.Sprintf("%de-8", 1+i*104729%3000)),
					Inputs:        kinds{model.ModalityText, model.ModalityImage},
					Outputs:       kinds{model.ModalityText},
					Parameters:    []string{"max_tokens", "reasoning", "response_format", "seed", "stop", "temperature", "top_k", "top_p"},
				}
				if i%4 != 0 {
					models[i].Parameters = append(models[i].Parameters, "tool_choice", "tools")
				}
			}
			c := catalog.NewCache(models, catalog.CacheConfig{})
			require.NoError(b, c.Refresh(b.Context()))
			b.ReportAllocs()
			for b.Loop() {
				if err := op(c); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkGet(b *testing.B) {
	benchmark(b, func(c *catalog.Cache) error {
		_, err := c.Get(b.Context(), "acme/model-171")
		return err
	})
}

func BenchmarkList(b *testing.B) {
	benchmark(b, func(c *catalog.Cache) error {
		_, err := c.List(b.Context())
		return err
	})
}

func BenchmarkCheapest(b *testing.B) {
	benchmark(b, func(c *catalog.Cache) error {
		_, err := catalog.Cheapest(b.Context(), c, catalog.Query{Tools: true, MinContext: 128_000})
		return err
	})
}
