package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// transcript is a dialogue as JSON text. The server searches requests for it
// rather than decode them, to leave the processors to the client.
type transcript struct {
	turns  []wireTurn
	answer []byte
}

type wireTurn struct{ reply, id, arguments, page []byte }

func newTranscript(d dialogue) transcript {
	turns := script(d, func(id, arguments string) wireTurn {
		return wireTurn{reply: wireToolCall(id, arguments), id: quote(id), arguments: quote(arguments)}
	}, wireTurn{}).turns[:len(d.pages)]
	for i, page := range d.pages {
		turns[i].page = quote(page)
	}
	return transcript{turns, wireAnswer(finalAnswer)}
}

// reply answers a request only if it offers the tool, and has the question and
// then every call and result so far, whole and in order.
func (t transcript) reply(request []byte) ([]byte, error) {
	_, history, asked := bytes.Cut(request, []byte(question))
	if !asked || !bytes.Contains(request, []byte(toolDescription)) {
		return nil, errors.New("the request lacks the question or the tool")
	}
	done := bytes.Count(history, []byte(`"tool_call_id"`))
	if done > len(t.turns) {
		return nil, fmt.Errorf("the request has %d results for %d calls", done, len(t.turns))
	}
	// Libraries order the fields of a message differently, so the ids are
	// followed apart from the contents.
	ids, contents := history, history
	for i, turn := range t.turns[:done] {
		if !skipPast(&ids, turn.id, turn.id) || !skipPast(&contents, turn.arguments, turn.page) {
			return nil, fmt.Errorf("the history lacks the call or the result of turn %d", i)
		}
	}
	if done == len(t.turns) {
		return t.answer, nil
	}
	return t.turns[done].reply, nil
}

// skipPast moves text past each of parts in turn, and reports whether it could.
func skipPast(text *[]byte, parts ...[]byte) bool {
	for _, part := range parts {
		// A search for a long string hashes every byte; one for its start does not.
		at := bytes.Index(*text, part[:min(len(part), 16)])
		if at < 0 || !bytes.HasPrefix((*text)[at:], part) {
			return false
		}
		*text = (*text)[at+len(part):]
	}
	return true
}

func (r remote) handler() http.HandlerFunc {
	t := newTranscript(r.dialogue())
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	replyTo := func(req *http.Request) ([]byte, error) {
		body := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(body)
		body.Reset()
		if _, err := body.ReadFrom(req.Body); err != nil {
			return nil, err
		}
		return t.reply(body.Bytes())
	}
	return func(w http.ResponseWriter, req *http.Request) {
		reply, err := replyTo(req)
		if err != nil {
			refuse(w, err)
			return
		}
		time.Sleep(r.Latency)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		_, _ = w.Write(reply) // the client reports a reply that it did not get
	}
}
