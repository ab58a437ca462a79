package extent

import (
	"strconv"
	"strings"
	"testing"

	"github.com/agentmesh/agentmesh/model"
)

func BenchmarkHistoryOf1000Turns(b *testing.B) {
	for name, page := range map[string]string{"short": "Page 1 from read.", "2KB": strings.Repeat("word ", 400), "2KB-Greek": strings.Repeat("λέξη ", 222)} {
		var req model.Request
		for i := range 1000 {
			id := "call_" + strconv.Itoa(i)
			req.Messages = append(req.Messages,
				model.Assistant("", model.ToolCall{ID: id, Name: "read_page", Arguments: `{"book":"manual","page":1}`}),
				model.Message{Role: model.RoleTool, Parts: []model.Part{model.ToolResult{CallID: id, Text: page + id}}})
		}
		for way, meter := range map[string]*Meter{"fresh": nil, "metered": {}} {
			b.Run(name+"/"+way, func(b *testing.B) {
				for b.Loop() {
					meter.Of(&req)
				}
			})
		}
	}
}
