package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/agentmesh/agentmesh/run"
)

// The spaces of the documents that a server keeps with a run, and which go when that is
// deleted. Their keys and their JSON are stored, and so cannot change without a migration.
const (
	// eventSpace has runs of consecutive [Event] values, one to a line, by the id of the last.
	eventSpace = "serve/events"
	// callSpace has a storedCall for each event of a chat, by the id of that.
	callSpace = "serve/calls"
	// These have one document for a run: its outcome, the digest of the request that began
	// it under an idempotency key, and the wish that it be cancelled.
	outcomeSpace = "serve/outcomes"
	requestSpace = "serve/requests"
	cancelSpace  = "serve/cancels"
	// noteSpace has the text of each [Client.Note], by its run and the digest of its name.
	noteSpace = "serve/notes"
)

// numbered returns a key that sorts by n among those of its run.
func numbered(runID string, n int64) string { return fmt.Sprintf("%s/%016x", runID, n) }

func document(space, key, runID string, data []byte) run.Document {
	return run.Document{Space: space, Key: key, RunID: runID, Version: 1, Data: data}
}

// lookUp returns the zero document if there is none.
func (s *Server) lookUp(ctx context.Context, space, key string) (run.Document, error) {
	doc, err := s.store.Document(ctx, space, key)
	if errors.Is(err, run.ErrNotFound) {
		return run.Document{}, nil
	}
	return doc, err
}

// read returns nil if there is no such document.
func (s *Server) read[T any](ctx context.Context, space, key string) (value *T, err error) {
	doc, err := s.lookUp(ctx, space, key)
	if doc.Data != nil {
		err = json.Unmarshal(doc.Data, &value)
	}
	return value, err
}

// documents yields all that f selects, a page at a time. An error is the last element.
func (s *Server) documents(ctx context.Context, f run.DocumentFilter) iter.Seq2[run.Document, error] {
	f.Limit = cmp.Or(f.Limit, 100)
	return func(yield func(run.Document, error) bool) {
		for {
			page, err := s.store.Documents(ctx, f)
			if err != nil {
				yield(run.Document{}, err)
				return
			}
			for _, doc := range page {
				if f.After = doc.Key; !yield(doc, nil) {
					return
				}
			}
			if len(page) < f.Limit {
				return
			}
		}
	}
}
