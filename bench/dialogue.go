package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

const (
	question        = "Read every page."
	finalAnswer     = "I have read them all."
	toolName        = "read"
	toolDescription = "Returns a page of a book."
	tokensPerCall   = 15
)

// dialogue is an agent's run in process: the model asks a typed tool for one
// page in each turn, and then answers.
//
// Each library's fake model has its replies ready, picks one by the length of
// the conversation, and looks only at the latest message. So it costs next to
// nothing, and yet the answer comes only if every page reached it in order.
//
// The peers do less: neither checks the arguments against the whole schema, nor
// adds up a cost.
type dialogue struct{ pages []string }

// pageRequest is the tool's argument.
type pageRequest struct {
	Book string `json:"book"`
	Page int    `json:"page"`
}

func newDialogue(turns, pageBytes int) dialogue {
	// Real results have quotes and line breaks, which an encoder must escape.
	const line = "The manual says \"check every source\", and then goes on to explain at length how.\n"
	text := strings.Repeat(line, pageBytes/len(line)+1)
	pages := make([]string, turns)
	for i := range pages {
		pages[i] = (strconv.Itoa(i) + ". " + text)[:pageBytes]
	}
	return dialogue{pages}
}

func (d dialogue) entries() []entry {
	return []entry{{"agentmesh", d.agentmesh}, {"eino", d.eino}, {"fantasy", d.fantasy}}
}

func (d dialogue) modelCalls() int { return len(d.pages) + 1 }

func (d dialogue) check(answer string, tokens int, err error) error {
	return expect(tokens, tokensPerCall*d.modelCalls(), expect(answer, finalAnswer, err))
}

// read is the tool.
func (d dialogue) read(_ context.Context, req pageRequest) (string, error) {
	return d.pages[req.Page], nil
}

// script returns a model's replies: a tool call for each page, then answer.
func script[R any](d dialogue, call func(id, arguments string) R, answer R) replies[R] {
	r := replies[R]{pages: d.pages}
	for i := range d.pages {
		r.turns = append(r.turns, call("call_"+strconv.Itoa(i), fmt.Sprintf(`{"book":"manual","page":%d}`, i)))
	}
	r.turns = append(r.turns, answer)
	return r
}

type replies[R any] struct {
	pages []string
	turns []R
}

// next returns the reply to a conversation of that many messages: the question,
// and a call and a result for each turn so far.
func (r replies[R]) next(messages int, latestResult string) (reply R, err error) {
	turn := messages / 2
	if turn >= len(r.turns) || turn > 0 && latestResult != r.pages[turn-1] {
		return reply, fmt.Errorf("turn %d: the model was given the wrong result: %.80q", turn, latestResult)
	}
	return r.turns[turn], nil
}
