package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

const (
	recipeSpace   = "agentmesh/command"
	recipeVersion = 1
)

// recipe is all that a resume needs beside the journal. Its JSON is stored, so a change
// of its meaning needs a new version.
type recipe struct {
	Version int `json:"version"`
	// File is only for people. The run is that of Workflow, which is an export.
	File     string  `json:"file"`
	Workflow string  `json:"workflow"`
	Types    types   `json:"types,omitempty"`
	Model    string  `json:"model"`
	Grants   grants  `json:"grants"`
	Offline  bool    `json:"offline,omitempty"`
	MCP      binding `json:"mcp,omitzero"`
	// MaxCost is only for people too: the journal has the limits that bind.
	MaxCost model.USD `json:"max_cost,omitzero"`
	// LaterCost is the last --max-cost of a resume, which binds those after it too.
	LaterCost model.USD `json:"later_cost,omitzero"`
	// Served says that "agentmesh serve" began the run.
	Served bool `json:"served,omitempty"`

	reading reading // as the flags have it
	writes  int64   // of its document
}

var errForeignRun = errors.New("a Go program began it, and only that program can resume it")

func readRecipe(ctx context.Context, store run.Store, id string) (*recipe, error) {
	doc, err := store.Document(ctx, recipeSpace, id)
	if errors.Is(err, run.ErrNotFound) {
		return nil, failf(exitUsage, "run %s: %w", shortID(id), errForeignRun)
	} else if err != nil {
		return nil, err
	}
	r := &recipe{writes: doc.Version}
	switch err := json.Unmarshal(doc.Data, r); {
	case r.Version > recipeVersion:
		return nil, failf(exitSetup, "run %s: a newer agentmesh began it; upgrade this one", shortID(id))
	case err != nil || r.Version < 1:
		return nil, failf(exitSetup, "run %s: its stored workflow cannot be read: %w", shortID(id), cmp.Or(err, errors.New("it has no version")))
	}
	return r, nil
}

// addTo returns b with the next write of the recipe.
func (r *recipe) addTo(b run.Batch, id string) (run.Batch, error) {
	data, err := json.Marshal(r)
	b.Documents = append(slices.Clip(b.Documents), run.Document{Space: recipeSpace, Key: id, RunID: id, Version: r.writes + 1, Data: data})
	return b, err
}

// limit stores the --max-cost of a resume, if there is one.
func (r *recipe) limit(ctx context.Context, store run.Store, id string, most model.USD) error {
	if !most.IsSet() {
		return nil
	}
	r.LaterCost = most
	b, err := r.addTo(run.Batch{}, id)
	if err != nil {
		return err
	}
	return store.Commit(ctx, b)
}

// maxCost returns the lower of the two.
func (r *recipe) maxCost() model.USD {
	if !r.MaxCost.IsSet() || r.LaterCost.IsSet() && r.LaterCost.Cmp(r.MaxCost) < 0 {
		return r.LaterCost
	}
	return r.MaxCost
}

func (r *recipe) load(host workflow.Host) (*workflow.Workflow, error) {
	return workflow.Load([]byte(r.Workflow), host)
}

// recipeStore writes the recipe in the commit that creates its run, so that no crash can
// leave the one without the other.
type recipeStore struct {
	run.Store
	recipe *recipe
}

func (s recipeStore) Commit(ctx context.Context, b run.Batch) (err error) {
	if b.Create != nil {
		if b, err = s.recipe.addTo(b, b.Create.ID); err != nil {
			return err
		}
	}
	return s.Store.Commit(ctx, b)
}
