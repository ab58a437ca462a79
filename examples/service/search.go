package main

import (
	"context"

	"github.com/agentmesh/agentmesh/examples/internal/library"
	"github.com/agentmesh/agentmesh/tool"
)

// Index and Hit stand for a service's own store and what it finds.
type (
	Index = library.Index
	Hit   = library.Hit
)

// NewIndex reads the folder once, at start-up.
func NewIndex(settings Settings) (*Index, error) {
	return library.Open(context.Background(), settings.Folder)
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
