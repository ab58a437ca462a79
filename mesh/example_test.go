package mesh_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

func Example() {
	type Essay struct{ Drafts int }

	g := mesh.NewGraph[Essay]()
	g.AddFunc("write", func(_ context.Context, e Essay) (Essay, error) {
		e.Drafts++
		return e, nil
	})
	g.AddEdge(mesh.Start, "write")
	g.AddConditionalEdge("write", func(e Essay) string {
		if e.Drafts < 2 {
			return "write"
		}
		return mesh.End
	}, "write", mesh.End)

	pipeline, err := g.Compile("essay")
	if err != nil {
		panic(err)
	}
	res, err := pipeline.Run(context.Background(), Essay{})
	fmt.Println(res.State.Drafts, res.Usage.Cost, err)

	for e, err := range pipeline.Stream(context.Background(), Essay{}) {
		if e.Kind == run.Routed {
			fmt.Println(e.Seq, e.Path, e.Targets)
		}
		if res, last := mesh.ResultOf[Essay](e); last {
			fmt.Println(res.State.Drafts, err)
		}
	}
	// Output:
	// 2 0 <nil>
	// 4 essay/write [write]
	// 7 essay/write [(end)]
	// 2 <nil>
}

type Review struct {
	Notes []string
	Votes int `mesh:"sum"`
}

func reviewer(note string) mesh.NodeFunc[Review] {
	return func(_ context.Context, r Review) (Review, error) {
		r.Notes = append(r.Notes, note)
		r.Votes++
		return r, nil
	}
}

var offline mesh.NodeFunc[Review] = func(_ context.Context, r Review) (Review, error) {
	return r, errors.New("offline")
}

func show(g *mesh.Graph[Review]) {
	pipeline, err := g.Compile("review")
	if err != nil {
		panic(err)
	}
	res, err := pipeline.Run(context.Background(), Review{})
	fmt.Println(res.State, len(res.Failures), err)
}

func ExampleGraph_AddFork() {
	g := mesh.NewGraph[Review]()
	g.AddNode("legal", reviewer("lawful"))
	g.AddNode("style", reviewer("wordy"))
	g.AddFork(mesh.Start, "legal", "style")
	g.AddEdge("legal", mesh.End)
	g.AddEdge("style", mesh.End)
	show(g)
	// Output: {[lawful wordy] 2} 0 <nil>
}

func ExampleGraph_AddMerge() {
	g := mesh.NewGraph[Review]()
	g.AddNode("legal", offline, mesh.OnError(mesh.Isolate))
	g.AddNode("style", reviewer("wordy"))
	g.AddFork(mesh.Start, "legal", "style")
	g.AddEdge("legal", mesh.End)
	g.AddEdge("style", mesh.End)
	g.AddMerge(mesh.End, func(j mesh.Join[Review]) (Review, error) {
		r, err := j.Merged()
		for _, b := range j.Branches {
			if b.Err != nil {
				r.Notes = append(r.Notes, "nothing from "+b.Node)
			}
		}
		return r, err
	})
	show(g)
	// Output: {[wordy nothing from legal] 1} 1 <nil>
}

func ExampleFallbackTo() {
	g := mesh.NewGraph[Review]()
	g.AddNode("legal", offline,
		mesh.Timeout(time.Minute),
		mesh.Retry(mesh.RetryConfig{MaxAttempts: 4, OnlyTransient: true}),
		mesh.FallbackTo("checklist"))
	g.AddRecovery("checklist", reviewer("ticked"), mesh.OnError(mesh.Isolate))
	g.AddEdge(mesh.Start, "legal")
	g.AddEdge("legal", mesh.End)
	show(g)
	// Output: {[ticked] 1} 1 <nil>
}

func ExampleGraph_AddUndo() {
	g := mesh.NewGraph[Review]()
	g.AddNode("approve", reviewer("approved"))
	g.AddUndo("approve", func(_ context.Context, r Review) error {
		fmt.Println("withdrawing", r.Notes)
		return nil
	})
	g.AddNode("publish", offline)
	g.AddEdge(mesh.Start, "approve")
	g.AddEdge("approve", "publish")
	g.AddEdge("publish", mesh.End)
	show(g)
	// Output:
	// withdrawing [approved]
	// {[approved] 1} 1 pipeline "review": node "publish": offline
}

func ExampleAroundAttempt() {
	type folderKey struct{}
	scratch := mesh.AroundAttempt(func(ctx context.Context, _ mesh.Attempt) (context.Context, func(error) error, error) {
		folder, err := os.MkdirTemp("", "attempt")
		release := func(error) error { return os.RemoveAll(folder) }
		return context.WithValue(ctx, folderKey{}, folder), release, err
	})

	g := mesh.NewGraph[Review]()
	g.AddFunc("draft", func(ctx context.Context, r Review) (Review, error) {
		return r, os.WriteFile(filepath.Join(ctx.Value(folderKey{}).(string), "draft"), nil, 0o600)
	}, scratch)
	g.AddEdge(mesh.Start, "draft")
	g.AddEdge("draft", mesh.End)
	show(g)
	// Output: {[] 0} 0 <nil>
}
