package catalog_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed()
	goleak.VerifyTestMain(m)
}

var price = catalog.MustPrice

func tokens(prompt, completion string) catalog.Pricing {
	return catalog.Pricing{Prompt: price(prompt), Completion: price(completion)}
}

func ids(models []catalog.Model) []string {
	var names []string
	for _, m := range models {
		names = append(names, m.ID)
	}
	return names
}
