package main

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/agentmesh/agentmesh/mesh"
)

// archive is a large state. Its bulk is not in strings, whose bytes a fork shares.
type archive struct {
	Folders []folder
	ByName  map[string]folder
	Reviews map[string]int
	Notes   []string
}

// folder is about 500 bytes of JSON.
type folder struct {
	Owner struct {
		Name string
		ID   int
	}
	Scores []float64
	Counts map[string]int
}

func newFolder(id int) folder {
	f := folder{Counts: map[string]int{"read": id, "written": id, "shared": id, "printed": id}}
	f.Owner.Name, f.Owner.ID = fmt.Sprint("owner", id), id
	for i := range 43 {
		f.Scores = append(f.Scores, float64(1000+i)+0.125)
	}
	return f
}

func newArchive(kilobytes int) archive {
	a := archive{ByName: map[string]folder{}, Reviews: map[string]int{}}
	for i := range kilobytes {
		a.Folders = append(a.Folders, newFolder(i))
		a.ByName[fmt.Sprint("folder", i)] = newFolder(i)
	}
	return a
}

// review is a branch's work: it reads a little of the state, and writes a little.
func (a archive) review(by string) archive {
	a.Reviews[by] = a.Folders[len(a.Folders)-1].Owner.ID
	a.Notes = append(a.Notes, by)
	return a
}

// largeState passes an archive through a fork of 8 and a join.
func largeState(f *fixture, via way, kilobytes int) (operation, error) {
	names := chain{8}.names()
	want := newArchive(kilobytes)
	for _, name := range names {
		want = want.review(name)
	}
	pipeline, err := pipelineVia(f, via, func(g *mesh.Graph[archive]) {
		g.AddFork(mesh.Start, names...)
		for _, name := range names {
			g.AddFunc(name, func(_ context.Context, a archive) (archive, error) { return a.review(name), nil })
			g.AddEdge(name, "join")
		}
		g.AddFunc("join", func(_ context.Context, a archive) (archive, error) { return a, expect(len(a.Reviews), len(names), nil) })
		g.AddEdge("join", mesh.End)
	})
	if err != nil {
		return nil, err
	}

	// Comparing all of the state is not part of the work, and so is done once.
	res, err := pipeline.Run(f.ctx, newArchive(kilobytes))
	if err == nil && !reflect.DeepEqual(res.State, want) {
		err = fmt.Errorf("the join of %d branches gave the wrong state", len(names))
	}
	bulk := newArchive(kilobytes)
	return func(ctx context.Context) error {
		res, err := pipeline.Run(ctx, archive{Folders: bulk.Folders, ByName: bulk.ByName, Reviews: map[string]int{}})
		if err == nil && !slices.Equal(res.State.Notes, names) {
			return fmt.Errorf("the notes are %v", res.State.Notes)
		}
		return expect(len(res.State.Folders)+len(res.State.ByName), 2*kilobytes, err)
	}, err
}
