// Package callid repairs the ids of tool calls, which some models leave empty
// or repeat within a turn.
package callid

import (
	"crypto/rand"
	"slices"

	"github.com/agentmesh/agentmesh/model"
)

// Unique returns parts with a fresh id on each tool call whose id is empty or
// was used before. It copies parts rather than change them.
func Unique(parts []model.Part) []model.Part {
	seen, copied := map[string]bool{}, false
	for i, part := range parts {
		call, ok := part.(model.ToolCall)
		if !ok {
			continue
		}
		if call.ID == "" || seen[call.ID] {
			if !copied {
				parts, copied = slices.Clone(parts), true
			}
			call.ID = "call_" + rand.Text()
			parts[i] = call
		}
		seen[call.ID] = true
	}
	return parts
}
