package durabletest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
)

type Claim struct {
	Order   string
	Amount  int
	Receipt string
}

func pay(_ context.Context, c Claim) (string, error) {
	fmt.Println("paying", c.Amount, "for", c.Order)
	return "receipt 1", nil
}

func settle(ctx context.Context, c Claim) (_ Claim, err error) {
	if c.Amount, err = harness.Ask[int](ctx, "How much for "+c.Order+"?", 48*time.Hour); err != nil {
		return c, err // the first time, this pauses the run
	}
	c.Receipt, err = harness.Once(ctx, "pay", c, pay, tool.Keyed(func(c Claim) string { return c.Order }))
	return c, err
}

func settleClaim(ctx context.Context, store run.Store) error {
	g := mesh.NewGraph[Claim]()
	g.AddFunc("settle", settle)
	g.AddEdge(mesh.Start, "settle")
	g.AddEdge("settle", mesh.End)
	claims, err := g.Compile("claims", mesh.WithStore(store))
	if err != nil {
		return err
	}
	_, err = claims.Run(ctx, Claim{Order: "1042"}, mesh.WithRunID("claim-1042"))
	if !errors.Is(err, run.ErrPaused) {
		return err
	}

	// Days later, in any process.
	pauses, err := harness.Pauses(ctx, store, harness.PauseFilter{RunID: "claim-1042"})
	if err != nil {
		return err
	}
	err = harness.Decide(ctx, store, pauses[0].ID, harness.Decision{By: "ops", Answer: []byte("30")})
	if err != nil {
		return err
	}
	res, err := claims.Resume(ctx, "claim-1042")
	fmt.Println(res.State.Receipt)
	return err
}

func Example() {
	dir, err := os.MkdirTemp("", "claims")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	store, err := sqlstore.Open(context.Background(), filepath.Join(dir, "runs.db"))
	if err != nil {
		panic(err)
	}
	defer store.Close()
	fmt.Println(settleClaim(context.Background(), store))
	// Output:
	// paying 30 for 1042
	// receipt 1
	// <nil>
}
