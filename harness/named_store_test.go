package harness_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
)

const tenantModel, tenantCap = "openai/gpt-5-mini", "0.2"

func ExampleWithNamedBudget() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Script(openroutertest.Reply{Text: "A chapter.", Cost: model.MustUSD("0.004")})
	writer, _ := agent.New(srv.Client(), agent.Config{Role: "Writer"})
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, err := sqlstore.Open(ctx, filepath.Join(dir, "runs.db"))
	if err != nil {
		panic(err)
	}
	defer store.Close()

	tenant := harness.NamedBudget{
		Store: store, Name: "tenant/42", Period: harness.Forever,
		MaxCost: model.MustUSD("20"),
	}
	res, err := writer.Run(harness.WithNamedBudget(ctx, tenant), agent.Task{Description: "Write a chapter."})
	fmt.Println(res.Output, err)
	spent, err := tenant.Spent(ctx)
	fmt.Println(spent.Usage.Cost, err)
	// Output:
	// A chapter. <nil>
	// 0.004 <nil>
}

func onEachDatabase(t *testing.T, test func(t *testing.T, dsn string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "runs.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, testenv.Postgres(t)) })
}

func handleOn(t *testing.T, dsn string) run.Store {
	t.Helper()
	store, err := sqlstore.Open(t.Context(), dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// greedyServer bills all that a request allows.
func greedyServer(t *testing.T) *openroutertest.Server {
	srv := openroutertest.Start(t)
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply {
		reply := eager(req)
		reply.PromptTokens, reply.CompletionTokens, reply.Cost = len(req.Body), req.MaxTokens, mostFor(req, 1)
		return reply
	})
	return srv
}

// drainTenant starts runs at once, half of them through a wrapper that hides the
// client, and each again until it is refused.
func drainTenant(t *testing.T, client *openrouter.Client, runs int, stores ...run.Store) {
	hidden := model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) { return client.Complete(ctx, req) })
	var all errgroup.Group
	for i := range runs {
		a := newAgent(t, []model.Chat{client, hidden}[i/2%2], agent.Config{Model: tenantModel, Options: model.Options{MaxTokens: 500}})
		ctx := under(catalog.NewContext(t.Context(), client.Catalog()), tenantOf(stores[i%len(stores)], "t", tenantCap))
		all.Go(func() error {
			for {
				_, err := a.Run(ctx, work)
				if stop, ok := errors.AsType[*harness.BudgetError](err); ok && strings.Contains(stop.Reason, "is left") {
					return nil
				} else if err != nil {
					return err
				}
			}
		})
	}
	require.NoError(t, all.Wait())
}

func requireCapUsedAndKept(t *testing.T, srv *openroutertest.Server, store run.Store) {
	billed := srv.Billed()
	t.Logf("the server billed %v", billed)
	require.LessOrEqual(t, billed.Cost.Cmp(usd(tenantCap)), 0)
	require.Positive(t, billed.Cost.Cmp(usd("0.197")))
	require.Equal(t, harness.Spending{Usage: billed, Held: usd("0"), Reserved: usd("0")}, spentOf(t, tenantOf(store, "t", tenantCap)))
}

func TestNamedCapHoldsAcrossHandles(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dsn string) {
		srv, store := greedyServer(t), handleOn(t, dsn)
		drainTenant(t, srv.Client(), 100, store, handleOn(t, dsn))
		requireCapUsedAndKept(t, srv, store)
	})
}

// tenantProcess returns this test binary, set to run TestTenantProcess.
func tenantProcess(t *testing.T, srv *openroutertest.Server, dsn string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTenantProcess$")
	cmd.Env = append(os.Environ(), "TENANT_DSN="+dsn, "TENANT_URL="+srv.Config().BaseURL, "TENANT_KEY="+srv.Config().APIKey, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// TestTenantProcess is the work of a child process, and does nothing by itself.
func TestTenantProcess(t *testing.T) {
	if dsn := os.Getenv("TENANT_DSN"); dsn != "" {
		client, err := openrouter.New(openrouter.Config{BaseURL: os.Getenv("TENANT_URL"), APIKey: os.Getenv("TENANT_KEY")})
		require.NoError(t, err)
		defer client.Close()
		drainTenant(t, client, 8, handleOn(t, dsn))
	}
}

func TestNamedCapHoldsAcrossProcesses(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dsn string) {
		srv, store := greedyServer(t), handleOn(t, dsn)
		var all errgroup.Group
		for range 3 {
			all.Go(func() error {
				if out, err := tenantProcess(t, srv, dsn).CombinedOutput(); err != nil {
					return fmt.Errorf("%w: %s", err, out)
				}
				return nil
			})
		}
		require.NoError(t, all.Wait())
		requireCapUsedAndKept(t, srv, store)
	})
}

func TestKilledProcessLeavesItsStakes(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dsn string) {
		srv, store := openroutertest.Start(t), handleOn(t, dsn)
		arrived, killed := make(chan struct{}, 8), make(chan struct{})
		defer close(killed)
		srv.Handle(func(openroutertest.Request) openroutertest.Reply {
			arrived <- struct{}{}
			<-killed
			return openroutertest.Say("Too late.")
		})
		child := tenantProcess(t, srv, dsn)
		require.NoError(t, child.Start())
		for range cap(arrived) {
			<-arrived
		}
		require.NoError(t, child.Process.Kill())
		require.Error(t, child.Wait())
		spent := spentOf(t, tenantOf(store, "t", tenantCap))
		bound, err := spent.Reserved.Add(spent.Held)
		require.NoError(t, err)
		require.Equal(t, "0.020372", bound.String()) // 8 × (1,093 tokens at $0.50 and 500 at $4 a million)
	})
}

func TestNamedBudgetLooksUpUnknownCosts(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dsn string) {
		srv := openroutertest.Start(t)
		srv.Script(openroutertest.Reply{Text: "Unpriced.", NoCost: true}, openroutertest.Say("Priced."))
		a := newAgent(t, srv.Client(), agent.Config{})
		first, second := tenantOf(handleOn(t, dsn), "t", "0.034"), tenantOf(handleOn(t, dsn), "t", "0.034")
		_, err := a.Run(under(t.Context(), first), work)
		require.NoError(t, err)
		require.Equal(t, "0.0333145", spentOf(t, second).Held.String())
		_, err = a.Run(under(t.Context(), second), work)
		require.NoError(t, err)
		require.Equal(t, harness.Spending{Usage: srv.Billed(), Held: usd("0"), Reserved: usd("0")}, spentOf(t, first))
	})
}

func TestDurableRunRefusesANamedBudgetOutsideItsStore(t *testing.T) {
	fresh := func() run.Store { return handleOn(t, filepath.Join(t.TempDir(), "runs.db")) }
	g := mesh.NewGraph[int]()
	g.AddEdge(mesh.Start, mesh.End)
	p, err := g.Compile("empty", mesh.WithStore(fresh()))
	require.NoError(t, err)
	for want, store := range map[string]run.Store{"needs a Store": nil, "is kept in another store": fresh()} {
		_, err := p.Run(harness.WithNamedBudget(t.Context(), harness.NamedBudget{Store: store, Name: "tenant"}), 0)
		require.ErrorContains(t, err, want)
	}
}

func TestResumedRunStaysUnderItsNamedBudget(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, dsn string) {
		srv, store := greedyServer(t), &flakyHandle{Store: handleOn(t, dsn)}
		pay, paid := probe("pay")
		clerk := newAgent(t, srv.Client(), agent.Config{Tools: []tool.Tool{pay}})
		pipelineOn := func(store run.Store) *mesh.Pipeline[node.Text] {
			g := mesh.NewGraph[node.Text]()
			g.AddNode("clerk", node.TextAgent(clerk))
			g.AddEdge(mesh.Start, "clerk")
			g.AddEdge("clerk", mesh.End)
			p, err := g.Compile("p", mesh.WithStore(store))
			require.NoError(t, err)
			return p
		}
		b := tenantOf(store, "t", "1")
		b.MaxModelCalls, b.MaxToolCalls = 3, 9
		ctx := harness.WithPolicy(under(t.Context(), b), harness.Policy{Tools: []string{"pay"}, Approve: tool.Write})
		var ids []string
		for range 2 {
			res, err := pipelineOn(store).Run(ctx, node.Text{Input: "Pay."})
			paused := new(run.PausedError)
			require.ErrorAs(t, err, &paused)
			require.NoError(t, harness.Decide(t.Context(), store, paused.ID, harness.Decision{By: "ops", Approved: true}))
			ids = append(ids, res.RunID)
		}

		store.down.Store(true)
		_, err := pipelineOn(store).Resume(t.Context(), ids[0])
		require.ErrorIs(t, err, run.ErrSuspended)
		require.ErrorIs(t, err, errStoreDown)
		require.Zero(t, paid.Load())
		store.down.Store(false)

		restarted := pipelineOn(handleOn(t, dsn))
		b.MaxModelCalls = 100
		_, err = restarted.Resume(under(t.Context(), b), ids[0])
		require.NoError(t, err)
		_, err = restarted.Resume(t.Context(), ids[1])
		require.Contains(t, exhausted(t, err, harness.LimitModelCalls).Reason, `in "t", all 3 are used`)
		require.Equal(t, harness.Spending{Usage: srv.Billed(), ToolCalls: 2, Held: usd("0"), Reserved: usd("0")}, spentOf(t, b))
		require.EqualValues(t, 2, paid.Load())
	})
}
