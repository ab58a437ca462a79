package mcp

import (
	"encoding/json"
	"regexp"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// answer is the result of every served tool. It is an object whatever the pipeline gives, as
// older clients demand, and has room for a run that has no output yet.
type answer struct {
	RunID  string     `json:"run_id"`
	Status run.Status `json:"status"`
	// Output is only that of a completed run, so that nobody takes a draft for the result.
	Output        json.RawMessage `json:"output,omitempty"`
	Error         string          `json:"error,omitempty"`
	Failures      []serve.Failure `json:"failures,omitempty"`
	Cost          string          `json:"cost_usd"`
	UnpricedCalls int             `json:"unpriced_calls,omitempty"`
	WaitsFor      []wait          `json:"waits_for,omitempty"`
	Next          string          `json:"next,omitempty"`
}

// wait is a pause, without what it takes to decide it.
type wait struct {
	Kind     harness.PauseKind `json:"kind"`
	Tool     string            `json:"tool,omitempty"`
	Question string            `json:"question,omitempty"`
}

func answerOf(r *serve.Report) answer {
	a := answer{RunID: r.ID, Status: r.Status, Failures: r.Failures, Cost: r.Usage.Cost.String(), UnpricedCalls: r.Usage.UnpricedCalls}
	for _, p := range r.Pauses {
		a.WaitsFor = append(a.WaitsFor, wait{p.Kind, p.Tool, p.Question})
	}
	const later = "call " + getRun + " with this run_id. Starting it again would do and pay for everything twice."
	switch {
	case r.Status == run.Completed:
		a.Output = r.Output
	case r.Status.Ended():
		a.Error = r.Error
	case r.AtRest():
		a.Next = "The run waits for a person, who must decide outside this conversation. After that, " + later
	default:
		a.Next = "The run has not ended. For its result, " + later
	}
	return a
}

// result makes no error of a run that will go on, which a model would try again.
func (a answer) result(cancelling bool) (*sdk.CallToolResult, error) {
	if cancelling && !a.Status.Ended() {
		a.WaitsFor, a.Next = nil, "The run is being cancelled."
	}
	text, err := stdjson.Marshal(a)
	return &sdk.CallToolResult{
		Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}, StructuredContent: json.RawMessage(text),
		IsError: !cancelling && a.Status.Ended() && a.Status != run.Completed,
	}, err
}

type keywords = map[string]json.RawMessage

func answerSchema(output json.RawMessage) json.RawMessage {
	return around("output", output, keywords{
		"run_id":         []byte(`{"type":"string"}`),
		"status":         []byte(`{"type":"string","enum":["running","paused","suspended","completed","failed","cancelled"]}`),
		"error":          []byte(`{"type":"string"}`),
		"failures":       []byte(`{"type":"array","items":{"type":"object"},"description":"Steps that failed, and that the run was carried past"}`),
		"cost_usd":       []byte(`{"type":"string","description":"What the run has cost so far, in dollars"}`),
		"unpriced_calls": []byte(`{"type":"integer","description":"Calls whose cost is unknown, and not in cost_usd"}`),
		"waits_for":      []byte(`{"type":"array","items":{"type":"object"},"description":"What a person has to decide"}`),
		"next":           []byte(`{"type":"string"}`),
	}, "run_id", "status", "cost_usd")
}

// inputSchema wraps a schema that is not that of an object, since a tool takes nothing else.
func inputSchema(doc json.RawMessage) (_ json.RawMessage, wrapped bool) {
	// A pipeline has no use for an argument in a header, and the SDK panics if one is declared wrongly.
	doc = headerKeyword.ReplaceAll(schema.TrimBOM(doc), []byte(`"x-header":"`))
	var root keywords
	if json.Unmarshal(doc, &root) == nil && string(root["type"]) == `"object"` {
		return doc, false
	}
	return around("input", doc, keywords{}, "input"), true
}

var headerKeyword = regexp.MustCompile(`"x-mcp-header"\s*:\s*"`)

// around returns the schema of an object that has inner as one of its properties, with the
// references of inner leading where they did.
func around(name string, inner json.RawMessage, properties keywords, required ...string) json.RawMessage {
	outer := map[string]any{"type": "object", "properties": properties, "required": required}
	properties[name] = schema.Rebase(schema.TrimBOM(inner), "/properties/"+name)
	var root keywords
	switch {
	case string(inner) == "true": // some clients take only an object for a property's schema
		properties[name] = []byte("{}")
	case json.Unmarshal(properties[name], &root) == nil && (root["$schema"] != nil || root["$id"] != nil):
		if dialect := root["$schema"]; dialect != nil {
			outer["$schema"] = dialect
		}
		delete(root, "$schema")
		delete(root, "$id")
		properties[name], _ = json.Marshal(root)
	}
	doc, _ := json.Marshal(outer) // the server has checked the schema
	return doc
}
