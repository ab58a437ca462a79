package openroutertest

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	typeText      = "reasoning.text"
	typeSummary   = "reasoning.summary"
	typeEncrypted = "reasoning.encrypted"

	formatAnthropic = "anthropic-claude-v1"
	formatOpenAI    = "openai-responses-v1"
)

// detail is an entry of reasoning_details, or a streamed fragment of one.
type detail struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format"`
	Index     int    `json:"index"`
}

func (d detail) readable() string { return d.Text + d.Summary }

// identity is what makes two entries the same one. Plain text has none, since
// two turns can think the same thought.
func (d detail) identity() string { return cmp.Or(d.Signature, d.ID, d.Data) }

// reasoningRecord is the reasoning_details of a message in a request.
type reasoningRecord struct {
	raw     string
	entries []detail
}

func (r *reasoningRecord) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, &r.entries)
	if r.entries != nil {
		r.raw = string(data)
	}
	return err
}

func (r reasoningRecord) text() string {
	var text strings.Builder
	for _, d := range r.entries {
		text.WriteString(d.readable())
	}
	return text.String()
}

// signed is reasoning as Anthropic gives it.
func signed(g *generation) []detail {
	if g.Reasoning == "" {
		return nil
	}
	return []detail{{Type: typeText, Text: g.Reasoning, Signature: seal(g.id, g.Reasoning), Format: formatAnthropic}}
}

// encrypted is reasoning as OpenAI gives it.
func encrypted(g *generation) []detail {
	var details []detail
	if g.Reasoning != "" {
		details = append(details, detail{Type: typeSummary, Summary: g.Reasoning, Format: formatOpenAI})
	}
	return append(details, detail{
		Type: typeEncrypted, ID: "rs_" + g.id, Data: seal(g.id, g.Provider), Format: formatOpenAI, Index: len(details),
	})
}

func seal(id, content string) string {
	sum := sha256.Sum256([]byte(id + "\x00" + content))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// turns remembers the reasoning that the server has handed out, in order to
// judge what comes back. Turns that it did not write are left alone, so a test
// may begin with a history of its own.
type turns struct {
	mu sync.RWMutex
	// byCall has the reasoning of each turn under its first tool call. A
	// scripted id can recur, and then any of its turns will do.
	byCall map[callKey][][]detail
	// owners has the provider that can read each encrypted entry.
	owners map[string]string
}

type callKey struct{ id, name string }

func (t *turns) remember(g *generation, provider string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(g.ToolCalls) > 0 {
		key := callKey{g.ToolCalls[0].ID, g.ToolCalls[0].Name}
		put(&t.byCall, key, append(t.byCall[key], g.details))
	}
	for _, d := range g.details {
		if d.Type == typeEncrypted {
			put(&t.owners, d.Data, provider)
		}
	}
}

// check returns what provider would say against the reasoning in a history.
func (t *turns) check(messages []chatMessage, provider string) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	seen := map[[2]string]bool{}
	for i, m := range messages {
		for _, d := range m.Details.entries {
			key := [2]string{d.Type, d.identity()}
			switch owner := t.owners[d.Data]; {
			case d.Type == typeText && d.Format == formatAnthropic && d.Signature == "":
				return fmt.Errorf("messages[%d]: invalid signature in thinking block: it has none", i)
			case d.identity() != "" && seen[key]:
				return fmt.Errorf("messages[%d]: duplicate %s entry; each may be sent only once", i, d.Type)
			case owner != "" && owner != provider:
				return fmt.Errorf("messages[%d]: the encrypted reasoning could not be verified: it is from %s, not %s; "+
					"send a session_id to stay with one provider", i, owner, provider)
			}
			seen[key] = true
		}
		if t.lostReasoning(m) {
			return fmt.Errorf("messages[%d]: the reasoning or its signature is missing or was modified; "+
				"reasoning_details must come back unchanged with the tool calls", i)
		}
	}
	return nil
}

func (t *turns) lostReasoning(m chatMessage) bool {
	if len(m.ToolCalls) == 0 {
		return false
	}
	issued := t.byCall[callKey{m.ToolCalls[0].ID, m.ToolCalls[0].Function.Name}]
	return issued != nil && !slices.ContainsFunc(issued, func(want []detail) bool { return intact(m.Details.entries, want) })
}

// intact reports whether got has the entries of want, in order. Of a turn that
// had none, anything will do.
func intact(got, want []detail) bool {
	return len(want) == 0 || slices.EqualFunc(got, want, func(g, w detail) bool {
		return g.Type == w.Type && g.readable() == w.readable() && g.Signature == w.Signature && g.Data == w.Data
	})
}
