package main

import (
	"context"

	"go.uber.org/zap"

	"github.com/agentmesh/agentmesh/examples/internal/library"
	"github.com/agentmesh/agentmesh/tool"
)

// Index and Hit stand for a service's own store and what it finds.
type (
	Index = library.Index
	Hit   = library.Hit
)

// NewIndex reads the folder once, at start-up, and logs the files that it cannot use.
func NewIndex(settings Settings, log *zap.Logger) (*Index, error) {
	index, err := library.Open(context.Background(), settings.Folder)
	if err != nil {
		return nil, err
	}
	for _, why := range index.Skipped {
		log.Warn("file skipped", zap.Error(why))
	}
	return index, nil
}

// Query is the argument of the search tool.
type Query struct {
	Text string `json:"text" jsonschema:"description=What to look for"`
}

// Search is a tool. A named type for each tool and agent is what lets fx tell
// them apart.
type Search struct{ tool.Tool }

// NewSearch returns the tool that searches index.
func NewSearch(index *Index) Search {
	return Search{tool.New("search", "Searches the library.",
		func(ctx context.Context, q Query) ([]Hit, error) { return index.Find(ctx, q.Text) })}
}
