package extent

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func TestMeterAgreesWithAFreshMeasureWhateverIsEdited(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Texts of one length differ in size, if they are not UTF-8.
		text := func() string {
			return strings.Repeat([]string{"ab", "é", "\xff\xff"}[random.IntN(3)], random.IntN(3)*20)
		}
		part := func() model.Part {
			return []model.Part{
				model.Text{Text: text()}, model.ToolCall{Arguments: text()}, model.Image{},
				model.ToolResult{Text: text(), Media: []model.Part{model.Text{Text: text()}}},
			}[random.IntN(4)]
		}
		var meter Meter
		var req model.Request
		for range 100 {
			req.Messages = append(req.Messages, model.Message{Parts: []model.Part{part(), part()}})
			switch at := random.IntN(len(req.Messages)); random.IntN(8) {
			case 0:
				req.Messages = req.Messages[at:]
			case 1, 2, 3:
				req.Messages[at].Parts[random.IntN(2)] = part()
			}
			require.Equal(t, Of(&req), meter.Of(&req), "seed %d", seed)
		}
	}
}

func TestMeterReadsATextOnce(t *testing.T) {
	// Reading a text that is not UTF-8 allocates, which makes it countable.
	req := model.Request{Messages: []model.Message{model.User(strings.Repeat("\xff", 1000))}}
	var meter Meter
	fresh, again := testing.AllocsPerRun(5, func() { Of(&req) }), testing.AllocsPerRun(5, func() { meter.Of(&req) })
	require.Less(t, again, fresh)
}
