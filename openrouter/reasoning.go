package openrouter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

const (
	detailText      = "reasoning.text"
	detailSummary   = "reasoning.summary"
	detailEncrypted = "reasoning.encrypted"
)

// detail is what we need to know of an entry of reasoning_details. The entry
// itself stays JSON, so that fields we do not know go back intact.
type detail struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Index     *int   `json:"index"`
	Format    string `json:"format"`
	Text      string `json:"text"`
	Summary   string `json:"summary"`
	Data      string `json:"data"`
	Signature string `json:"signature"`
}

// readDetail takes an entry of an odd shape for one of an unknown type.
func readDetail(raw json.RawMessage) detail {
	var d detail
	if wirejson.Unmarshal(raw, &d) != nil {
		return detail{}
	}
	return d
}

func (d *detail) readable() string { return cmp.Or(d.Text, d.Summary) }

// continues reports whether d is a further fragment of the entry e. The index
// alone does not tell: xAI gives a summary and an encrypted entry the same one.
func (d *detail) continues(e *detail) bool {
	differs := d.Index != nil && e.Index != nil && *d.Index != *e.Index || d.ID != "" && e.ID != "" && d.ID != e.ID
	newText := e.Signature != "" && d.readable() != ""
	return d.Type == e.Type && (d.Type == detailText || d.Type == detailSummary) && !differs && !newText
}

type reasoningEntry struct {
	detail
	text      strings.Builder
	fragments []json.RawMessage
}

// reasoningDetails merges streamed fragments into the entries that a plain
// response would have had.
type reasoningDetails struct {
	// present tells an empty array, which DeepSeek needs back, from none.
	present bool
	entries []*reasoningEntry
}

// add takes the details of one chunk.
func (r *reasoningDetails) add(fragments []json.RawMessage, whole bool) {
	r.present = r.present || fragments != nil
	for _, raw := range fragments {
		d := readDetail(raw)
		if n := len(r.entries); whole || n == 0 || !d.continues(&r.entries[n-1].detail) {
			r.entries = append(r.entries, &reasoningEntry{detail: d})
		}
		e := r.entries[len(r.entries)-1]
		e.ID, e.Index, e.Signature = cmp.Or(e.ID, d.ID), cmp.Or(e.Index, d.Index), cmp.Or(e.Signature, d.Signature)
		e.text.WriteString(d.readable())
		e.fragments = append(e.fragments, raw)
	}
}

func (r *reasoningDetails) parts() []model.Part {
	if !r.present {
		return nil
	}
	merged := make([]string, len(r.entries))
	for i, e := range r.entries {
		merged[i] = string(e.merged())
	}
	return []model.Part{model.Reasoning{Details: "[" + strings.Join(merged, ",") + "]"}}
}

// merged joins the fragments' text, and takes each other field from the first
// fragment in which it is not empty. The fragments decoded once as objects, so
// they cannot fail to here.
func (e *reasoningEntry) merged() []byte {
	if len(e.fragments) == 1 {
		return e.fragments[0]
	}
	all, fields := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for _, raw := range e.fragments {
		clear(fields)
		_ = wirejson.Unmarshal(raw, &fields)
		for key, value := range fields {
			if have := string(all[key]); have == "" || have == "null" || have == `""` {
				all[key] = value
			}
		}
	}
	text := e.text.String()
	all[strings.TrimPrefix(e.Type, "reasoning.")], _ = wirejson.Marshal(&text)
	joined, _ := wirejson.Marshal(&all)
	return joined
}

// sentReasoning is the set of entries in a request so far.
type sentReasoning map[detail]bool

// admit returns the entries of details that the provider will take back. It
// rejects one that it has seen, and thinking that lacks its signature.
func (sent sentReasoning) admit(details string) ([]json.RawMessage, error) {
	var entries []json.RawMessage
	if err := wirejson.UnmarshalString(details, &entries); err != nil {
		return nil, fmt.Errorf("Reasoning.Details is not the JSON array that the model gave: %w", err)
	}
	kept := entries[:0]
	for _, raw := range entries {
		d := readDetail(raw)
		mustBeSigned := d.Format == "" || strings.HasPrefix(d.Format, "anthropic-") || strings.HasPrefix(d.Format, "google-gemini-")
		if d.Type == detailText && mustBeSigned && d.Signature == "" {
			continue
		}
		identity := detail{Type: d.Type, ID: d.ID, Text: d.readable(), Signature: d.Signature}
		if d.Type == detailEncrypted {
			identity.ID = cmp.Or(d.ID, d.Data)
		}
		// Two turns can think the same plain thought, and each needs its own.
		if identity.ID != "" || identity.Signature != "" {
			if sent[identity] {
				continue
			}
			sent[identity] = true
		}
		kept = append(kept, raw)
	}
	return kept, nil
}
