// Package standin plays the Researcher, the Writer and the Reviewer of the
// examples when there is no key.
//
// It is no model: it quotes where a model would write. But like one it knows
// only what a request holds, so all that it says has come through the agents,
// their search tool and the wire.
package standin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/examples/internal/library"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

const (
	nothingFound  = "Nothing found: no passage in the folder matches the question."
	quotesInDraft = 3
)

// Reply answers a task whose first line is a label, a colon and the question,
// and whose other paragraphs may be quotations from an earlier answer.
func Reply(req openroutertest.Request) openroutertest.Reply {
	firstLine, rest, _ := strings.Cut(req.LastUserText(), "\n")
	_, question, _ := strings.Cut(firstLine, ": ")
	switch role, _, _ := strings.Cut(req.SystemText(), "\n"); {
	case strings.HasSuffix(role, "Researcher"):
		return research(req, question)
	case strings.HasSuffix(role, "Writer"):
		return write(question, quotesIn(rest))
	default:
		return review(req, question, quotesIn(rest))
	}
}

func research(req openroutertest.Request, question string) openroutertest.Reply {
	found, searched := searchResults(req)
	if !searched {
		return search(question)
	}
	return openroutertest.Say(report(found))
}

// write keeps the best quotations, and has doubts if they leave out some word
// of the question.
func write(question string, notes quotes) openroutertest.Reply {
	kept := notes[:min(len(notes), quotesInDraft)]
	doubts := []string{}
	if len(kept) > 0 {
		for _, word := range library.Missing(question, kept.text()) {
			doubts = append(doubts, fmt.Sprintf("no source mentions %q", word))
		}
	}
	return openroutertest.Say(encode(map[string]any{"text": report(kept), "doubts": doubts}))
}

// review searches for what the draft leaves out, and adds it or admits the gap.
func review(req openroutertest.Request, question string, draft quotes) openroutertest.Reply {
	gaps := library.Missing(question, draft.text())
	found, searched := searchResults(req)
	if !searched {
		return search(strings.Join(gaps, " "))
	}
	for _, q := range found {
		if left := library.Missing(strings.Join(gaps, " "), q.text); !slices.Equal(left, gaps) {
			draft, gaps = append(draft, q), left
		}
	}
	text := report(draft)
	if len(gaps) > 0 {
		text += "\n\nA second search found nothing on: " + strings.Join(gaps, ", ") + "."
	}
	return openroutertest.Say(text)
}

func report(found quotes) string {
	if len(found) == 0 {
		return nothingFound
	}
	return "These passages bear on the question:\n\n" + found.String()
}

func search(text string) openroutertest.Reply {
	return openroutertest.Call("search", encode(map[string]any{"text": text}))
}

func searchResults(req openroutertest.Request) (found quotes, searched bool) {
	results := req.ToolResults()
	for _, result := range results {
		var hits []library.Hit
		if json.Unmarshal([]byte(result.Text), &hits) != nil {
			continue // the tool's error
		}
		for _, hit := range hits {
			found = append(found, quote{fmt.Sprintf("%s:%d", hit.File, hit.Line), hit.Text})
		}
	}
	return found, len(results) > 0
}

func encode(fields map[string]any) string {
	data, _ := json.Marshal(fields) // strings always encode
	return string(data)
}
