package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/agentmesh/agentmesh/run"
)

// ReadDocument decodes a document into value, and returns its version. Where there is
// none, it leaves value alone and returns 0.
func ReadDocument[T any](ctx context.Context, store run.Store, space, key string, value *T) (version int64, err error) {
	doc, err := LookUp(ctx, store, space, key)
	if doc.Version == 0 {
		return 0, err
	}
	return doc.Version, json.Unmarshal(doc.Data, value)
}

// Documents yields all that f selects, a page at a time. An error is the last element.
func Documents(ctx context.Context, store run.Store, f run.DocumentFilter) iter.Seq2[run.Document, error] {
	f.Limit = cmp.Or(f.Limit, 100)
	return func(yield func(run.Document, error) bool) {
		for {
			page, err := store.Documents(ctx, f)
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

// LookUp returns the zero document if there is none.
func LookUp(ctx context.Context, store run.Store, space, key string) (run.Document, error) {
	doc, err := store.Document(ctx, space, key)
	if errors.Is(err, run.ErrNotFound) {
		return run.Document{}, nil
	}
	return doc, err
}

// Offer writes a document, unless somebody else has been quicker.
func Offer(ctx context.Context, store run.Store, doc run.Document) error {
	if err := store.Commit(ctx, run.Batch{Documents: []run.Document{doc}}); !errors.Is(err, run.ErrConflict) {
		return err
	}
	return nil
}

// Deletion returns the write that deletes doc.
func Deletion(doc run.Document) run.Document {
	return run.Document{Space: doc.Space, Key: doc.Key, Version: doc.Version + 1}
}
