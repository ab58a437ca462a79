package serve

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// Guard returns a handler for another protocol, which holds each request to the server's rules
// before handle gets it: its origin, its identity and, of a POST, the type and the size of its body.
// The context of the request ends as the http.Server shuts down, and a caller that stops reading is dropped.
func (s *Server) Guard(handle func(*Client, http.ResponseWriter, *http.Request)) http.Handler {
	return s.origins.Handler(s.guarded(route{serve: func(c *Client, w http.ResponseWriter, r *http.Request) error {
		ctx, cancel := s.lasting(r)
		defer cancel()
		if r = r.WithContext(ctx); r.Method == http.MethodPost {
			text, err := s.body(w, r)
			if err != nil {
				return err
			}
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
		}
		answer := patientWriter{w, http.NewResponseController(w)}
		answer.limit(time.Time{}) // the http.Server's own limit is for answers that come at once
		handle(c, answer, r)
		answer.limit(time.Now().Add(patience)) // for what is still buffered
		return nil
	}}))
}

// patientWriter limits the time for each part of an answer, and not for the whole.
type patientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w patientWriter) limit(t time.Time) { _ = w.control.SetWriteDeadline(t) } // not every writer can

// Write goes part by part, since a slow reader must get past a large event.
func (w patientWriter) Write(p []byte) (written int, err error) {
	defer w.limit(time.Time{})
	for {
		w.limit(time.Now().Add(patience))
		n, err := w.ResponseWriter.Write(p[written:min(written+chunkBytes, len(p))])
		if written += n; err != nil || written == len(p) {
			return written, err
		}
	}
}

func (w patientWriter) Flush() { _ = w.flush() } // the next write fails too

func (w patientWriter) flush() error {
	w.limit(time.Now().Add(patience))
	defer w.limit(time.Time{})
	return w.control.Flush()
}

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Note keeps a text with a run, for a protocol that has to remember something of it, and returns
// the first that was ever given under that name. An empty text only reads.
func (c *Client) Note(ctx context.Context, id, name, text string) (string, error) {
	if _, _, err := c.find(ctx, id); err != nil {
		return "", err
	}
	key := id + "/" + digest([]byte(name))
	if text != "" {
		err := c.server.store.Commit(ctx, run.Batch{Documents: []run.Document{document(noteSpace, key, id, []byte(text))}})
		if !errors.Is(err, run.ErrConflict) {
			return text, err
		}
	}
	first, err := journal.LookUp(ctx, c.server.store, noteSpace, key)
	return string(first.Data), err
}
