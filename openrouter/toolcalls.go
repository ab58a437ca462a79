package openrouter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/internal/callid"
	"github.com/agentmesh/agentmesh/model"
)

type callFragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments loose  `json:"arguments"`
	} `json:"function"`
}

type partialCall struct {
	index     int
	id, name  string
	arguments []byte
	nesting   nesting
}

// nesting follows JSON as it arrives, so that no fragment is read twice.
type nesting struct {
	depth                     int
	begun, inString, escaping bool
}

func (n *nesting) add(text string) {
	for i := range len(text) {
		switch b := text[i]; {
		case n.escaping:
			n.escaping = false
		case b == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaping = b == '\\'
		case b == '{':
			n.depth, n.begun = n.depth+1, true
		case b == '}':
			n.depth--
		}
	}
}

func (n *nesting) closed() bool { return n.begun && n.depth == 0 }

// toolCalls puts a turn's tool calls together from their fragments.
type toolCalls struct {
	list []*partialCall
	// open finds the call that a fragment may continue: by index and id, or
	// with an empty id the latest at that index.
	open   map[callKey]*partialCall
	latest int
}

type callKey struct {
	index int
	id    string
}

func (t *toolCalls) add(fragments []callFragment, whole bool) {
	for i := range fragments {
		f := &fragments[i]
		if f.ID == "" && f.Function.Name == "" && f.Function.Arguments == "" {
			continue // a placeholder must not become a call with no name
		}
		var call *partialCall
		if whole {
			call = &partialCall{}
			t.list = append(t.list, call)
		} else {
			call = t.find(f)
		}
		call.id = cmp.Or(call.id, f.ID)
		call.name = cmp.Or(call.name, f.Function.Name)
		call.arguments = append(call.arguments, f.Function.Arguments...)
		call.nesting.add(string(f.Function.Arguments))
	}
}

// find returns the call that f continues, or starts one. The index alone does
// not tell: some providers omit it, and some give every call index 0.
func (t *toolCalls) find(f *callFragment) *partialCall {
	if t.open == nil {
		t.open = map[callKey]*partialCall{}
	}
	if f.Index != nil {
		t.latest = *f.Index
	}
	byID, byIndex := callKey{t.latest, f.ID}, callKey{index: t.latest}
	call := t.open[byID]
	if last := t.open[byIndex]; call == nil && last != nil && (last.id == "" || f.Function.Name == "") {
		call = last
	}
	if call == nil || call.endsBefore(f) {
		call = &partialCall{index: t.latest}
		t.list = append(t.list, call)
	}
	t.open[byID], t.open[byIndex] = call, call
	return call
}

// endsBefore reports whether f begins another call, although neither its index
// nor its id says so.
func (c *partialCall) endsBefore(f *callFragment) bool {
	name, arguments := f.Function.Name, strings.TrimSpace(string(f.Function.Arguments))
	if name == "" || c.name == "" {
		return false
	}
	return name != c.name || c.nesting.closed() && strings.HasPrefix(arguments, "{")
}

func (t *toolCalls) parts() []model.Part {
	slices.SortStableFunc(t.list, func(a, b *partialCall) int { return cmp.Compare(a.index, b.index) })
	parts := make([]model.Part, len(t.list))
	for i, call := range t.list {
		parts[i] = model.ToolCall{ID: call.id, Name: call.name, Arguments: string(call.arguments)}
	}
	return callid.Unique(parts)
}
