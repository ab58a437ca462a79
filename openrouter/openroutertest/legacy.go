package openroutertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/agentmesh/agentmesh/model"
)

// serveCompletion answers a legacy completion as a chat of one message, so that scripts,
// routing and limits are a chat's.
func (s *Server) serveCompletion(w http.ResponseWriter, r *http.Request) {
	out := &responder{w, r.Context()}
	c, refusal := s.acceptCompletion(w, r)
	var g *generation
	if refusal == nil {
		g, refusal = s.answer(out, c)
	}
	if refusal != nil {
		refusal.write(w)
		return
	}
	renderCompletion(g).deliver(out, g, func() {})
}

func (s *Server) acceptCompletion(w http.ResponseWriter, r *http.Request) (*call, *apiError) {
	body, refusal := readBody(w, r)
	if refusal != nil {
		return nil, refusal
	}
	var wire struct {
		Prompt string `json:"prompt"`
	}
	c, err := parseCall(r.Header, body)
	if err = cmp.Or(err, json.Unmarshal(body, &wire)); err == nil && (wire.Prompt == "" || len(c.Messages) > 0) {
		err = errors.New("a completion needs a prompt, and takes no messages")
	}
	c.Messages = []model.Message{model.User(wire.Prompt)}
	s.capture(c.Request)
	var unknown error
	c.prefs, unknown = parsePreferences(c.wire.Provider)
	return c, s.screen(r, cmp.Or(err, unknown, c.checkLimits()))
}

func renderCompletion(g *generation) rendering {
	chunk := func(text, reasoning string, last bool) object {
		choice := object{"index": 0, "text": text, "reasoning": reasoning, "finish_reason": nil}
		o := object{"id": g.id, "object": "text_completion", "created": g.created.Unix(), "model": g.Model, "provider": g.Provider, "choices": []object{choice}}
		if last {
			choice["finish_reason"], o["usage"] = g.FinishReason, g.usage()
		}
		return o
	}
	if !g.streamed {
		return jsonRendering(g, chunk(g.Text, g.Reasoning, true))
	}
	b := rendering{contentType: contentStream, early: []string{sseData(chunk("", g.Reasoning, false))}, last: sseData(chunk("", "", true)) + sseDone}
	for text := range fragments(g.Text) {
		b.early = append(b.early, sseData(chunk(text, "", false)))
	}
	b.failure = func(e *apiError) string {
		last := chunk("", "", true)
		last["error"] = e
		return sseData(last) + sseDone
	}
	return b
}
