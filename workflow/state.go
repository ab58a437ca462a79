package workflow

import "encoding/json"

// State is the state of a workflow's pipeline. Begin a run with State{Input: text}.
type State struct {
	// Input is text or, if the file has an inputSchema, JSON that fits it.
	Input string `json:"input"`
	// Outputs has what each node gave, by its name: text, or the JSON of a structured
	// answer or of a map's list. A node that failed has none, unless a recovery node
	// gave one in its place.
	Outputs map[string]string `json:"outputs,omitzero"`
	// Omitted has the nodes that a condition left out.
	Omitted map[string]bool `json:"omitted,omitzero"`
	// Refused has the nodes whose approval was not given, each with the reason.
	Refused map[string]string `json:"refused,omitzero"`
	// Loops has the loops that are past their first pass, by the node that closes each.
	Loops map[string]Loop `json:"loops,omitzero"`
}

// Loop is a loop that is under way.
type Loop struct {
	// Passes counts those that are complete, and Previous has the outputs of the last.
	Passes   int               `json:"passes"`
	Previous map[string]string `json:"previous,omitempty"`
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// values returns the outputs that s has of nodes, as JSON.
func values(nodes []*node, s State) map[string]json.RawMessage {
	all := make(map[string]json.RawMessage, len(nodes))
	for _, n := range nodes {
		if output, ok := s.Outputs[n.name]; ok {
			all[n.name] = n.gives.asJSON(output)
		}
	}
	return all
}
