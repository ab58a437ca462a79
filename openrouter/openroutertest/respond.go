package openroutertest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/agentmesh/agentmesh/model"
)

const (
	contentJSON   = "application/json"
	contentStream = "text/event-stream"
)

// object is JSON that is only passed along, and so has no struct.
type object = map[string]any

// withNulls adds the fields that the specification requires, and for which the
// stand-in has no value.
func withNulls(o object, names ...string) object {
	for _, name := range names {
		o[name] = nil
	}
	return o
}

func number(amount model.USD) json.Number { return json.Number(amount.String()) }

// encode is for the server's own types, which always have an encoding.
func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", contentJSON)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(body))
}

// endpoint is a handler that answers with one JSON object.
type endpoint func(*http.Request) (object, *apiError)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if body, err := e(r); err != nil {
		err.write(w)
	} else {
		writeJSON(w, http.StatusOK, body)
	}
}

// apiError is the service's error object.
type apiError struct {
	Code     int               `json:"code"`
	Message  string            `json:"message"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// refuse returns an error of the service's own.
func refuse(status int, format string, args ...any) *apiError {
	return &apiError{Code: status, Message: fmt.Sprintf(format, args...)}
}

// failure returns an error that may pass on a provider's words.
func failure(status int, message, provider, raw string) *apiError {
	if raw == "" {
		return &apiError{Code: status, Message: cmp.Or(message, http.StatusText(status), "Error")}
	}
	return &apiError{status, cmp.Or(message, "Provider returned error"), map[string]string{"provider_name": provider, "raw": raw}}
}

func (e *apiError) write(w http.ResponseWriter) {
	writeJSON(w, e.Code, object{"error": e, "user_id": accountID})
}

// responder writes the response to a chat request. It ignores write errors:
// they mean that the client has gone, which is the client's right.
type responder struct {
	http.ResponseWriter
	ctx context.Context
}

func (w *responder) reply(g *generation) {
	w.begin(g)
	if !g.streamed {
		w.json(g.completion())
		return
	}
	w.streamContent(g)
	finish := g.lastChunk()
	finish.Usage = nil
	w.event(finish)
	w.event(g.lastChunk())
	w.done()
}

// begin commits to HTTP 200 before there is a result, as the service does.
func (w *responder) begin(g *generation) {
	w.Header().Set("X-Generation-Id", g.id)
	w.Header().Set("Content-Type", contentJSON)
	if g.streamed {
		w.Header().Set("Content-Type", contentStream)
	}
	w.keepAlive(g)
}

func (w *responder) keepAlive(g *generation) {
	if g.streamed {
		w.send(": OPENROUTER PROCESSING\n\n")
	} else {
		w.send("\n         \n")
	}
}

func (w *responder) json(c completion)  { w.send(encode(c)) }
func (w *responder) event(c completion) { w.send("data: " + encode(c) + "\n\n") }
func (w *responder) done()              { w.send("data: [DONE]\n\n") }

func (w *responder) send(s string) {
	_, _ = io.WriteString(w.ResponseWriter, s)
	_ = http.NewResponseController(w.ResponseWriter).Flush()
}

// sleep reports whether the client is still there afterwards.
func (w *responder) sleep(d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-w.ctx.Done():
		}
	}
	return w.ctx.Err() == nil
}
