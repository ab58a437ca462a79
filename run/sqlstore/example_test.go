package sqlstore_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

func Example() {
	dir, err := os.MkdirTemp("", "runs")
	if err != nil {
		log.Fatal(err)
	}
	err = review(context.Background(), filepath.Join(dir, "runs.db"))
	fmt.Println(err, os.RemoveAll(dir))
	// Output:
	// ticket-3 failed
	// ticket-1 paused
	// pruned 0
	// <nil> <nil>
}

func review(ctx context.Context, dsn string) error {
	store, err := sqlstore.Open(ctx, dsn)
	if err != nil {
		return err
	}
	defer store.Close()

	// A pipeline would have left these.
	for i, status := range []run.Status{run.Paused, run.Completed, run.Failed} {
		id := fmt.Sprint("ticket-", i+1)
		err := store.Commit(ctx, run.Batch{
			Lease: run.Lease{RunID: id, Token: "example"}, Acquire: true, Release: true,
			Create: &run.Info{ID: id, Pipeline: "triage", Status: status},
		})
		if err != nil {
			return err
		}
	}

	filter := run.Filter{Pipeline: "triage", Statuses: []run.Status{run.Paused, run.Failed}}
	for {
		page, err := store.Runs(ctx, filter)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		for _, info := range page {
			fmt.Println(info.ID, info.Status)
		}
		filter.After = &page[len(page)-1]
	}

	pruned, err := store.Prune(ctx, time.Now().AddDate(0, 0, -30))
	fmt.Println("pruned", pruned)
	return err
}
