package journal

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/agentmesh/agentmesh/run"
)

// ReadDocument decodes a document into value, and returns its version. Where there is
// none, it leaves value alone and returns 0.
func ReadDocument[T any](ctx context.Context, store run.Store, space, key string, value *T) (version int64, err error) {
	doc, err := store.Document(ctx, space, key)
	switch {
	case errors.Is(err, run.ErrNotFound):
		return 0, nil
	case err != nil:
		return 0, err
	}
	return doc.Version, json.Unmarshal(doc.Data, value)
}
