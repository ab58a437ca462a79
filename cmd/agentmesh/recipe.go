package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	File     string `json:"file"`
	Workflow string `json:"workflow"`
	Types    types  `json:"types,omitempty"`
	Model    string `json:"model"`
	Grants   grants `json:"grants"`
	Offline  bool   `json:"offline,omitempty"`
	// MaxCost is only for people too: the journal has the limits that bind.
	MaxCost model.USD `json:"max_cost,omitzero"`
}

var errForeignRun = errors.New("a Go program began it, and only that program can resume it")

func readRecipe(ctx context.Context, store run.Store, id string) (*recipe, error) {
	doc, err := store.Document(ctx, recipeSpace, id)
	if errors.Is(err, run.ErrNotFound) {
		return nil, failf(exitUsage, "run %s: %w", shortID(id), errForeignRun)
	} else if err != nil {
		return nil, err
	}
	var r recipe
	if err = json.Unmarshal(doc.Data, &r); r.Version > recipeVersion {
		return nil, failf(exitSetup, "run %s: a newer agentmesh began it; upgrade this one", shortID(id))
	} else if err != nil {
		return nil, fmt.Errorf("run %s: its stored workflow cannot be read: %w", shortID(id), err)
	}
	return &r, nil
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

func (s recipeStore) Commit(ctx context.Context, b run.Batch) error {
	if b.Create != nil {
		data, err := json.Marshal(s.recipe)
		if err != nil {
			return err
		}
		b.Documents = append(slices.Clip(b.Documents), run.Document{Space: recipeSpace, Key: b.Create.ID, RunID: b.Create.ID, Version: 1, Data: data})
	}
	return s.Store.Commit(ctx, b)
}
