package serve

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// The spaces of the documents that a server keeps with a run, and which go when that is
// deleted. Their keys and their JSON are stored, and so cannot change without a migration.
const (
	// eventSpace has runs of consecutive [Event] values, one to a line, by the id of the last.
	eventSpace = "serve/events"
	// callSpace has a storedCall for each event of a chat, by the id of that.
	callSpace = "serve/calls"
	// These have one document for a run: its outcome and its origin.
	outcomeSpace = "serve/outcomes"
	originSpace  = "serve/origins"
	// noteSpace has the text of each [Client.Note], by its run and the digest of its name.
	noteSpace = "serve/notes"
)

// numbered returns a key that sorts by n among those of its run.
func numbered(runID string, n int64) string { return fmt.Sprintf("%s/%016x", runID, n) }

func numberOf(doc run.Document) int64 {
	n, _ := strconv.ParseInt(doc.Key[strings.LastIndexByte(doc.Key, '/')+1:], 16, 64)
	return n
}

func document(space, key, runID string, data []byte) run.Document {
	return run.Document{Space: space, Key: key, RunID: runID, Version: 1, Data: data}
}

// read returns nil if there is no such document.
func (s *Server) read[T any](ctx context.Context, space, key string) (value *T, err error) {
	_, err = journal.ReadDocument(ctx, s.store, space, key, &value)
	return value, err
}
