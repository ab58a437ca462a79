package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

func TestEffortsThatAModelHonours(t *testing.T) {
	reasons := []string{"reasoning"}
	for name, c := range map[string]struct {
		listing catalog.Model
		want    []string
	}{
		"unknown":    {catalog.Model{}, []string{"none", "low", "high"}},
		"never":      {catalog.Model{Parameters: []string{"seed"}}, []string{"none"}},
		"any":        {catalog.Model{Parameters: reasons}, []string{"none", "low", "high"}},
		"always":     {catalog.Model{Parameters: reasons, AlwaysReasons: true}, []string{"low", "high"}},
		"some":       {catalog.Model{Parameters: reasons, ReasoningEfforts: []string{"high"}}, []string{"none", "high"}},
		"always one": {catalog.Model{Parameters: reasons, ReasoningEfforts: []string{"high"}, AlwaysReasons: true}, []string{"high"}},
	} {
		var honoured []string
		for _, effort := range []string{"none", "low", "high"} {
			req := model.Request{Reasoning: model.ReasoningOptions{Effort: effort}}
			if c.listing.Capabilities().Meet(req.Needs()) == nil {
				honoured = append(honoured, effort)
			}
		}
		require.Equal(t, c.want, honoured, name)
	}
}
