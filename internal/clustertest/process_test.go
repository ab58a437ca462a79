package clustertest_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/mesh/temporal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
)

// siteVariable makes the test binary a worker.
const siteVariable = "AGENTMESH_TEST_WORKER"

// site is what the processes of a deployment share.
type site struct {
	DSN, Temporal, Bank string
	Service             struct{ APIKey, BaseURL, DefaultModel string }
	// Slots is how many runs, and how many parts, each worker does at once.
	Slots int
	Lease time.Duration
}

func newSite(tb testing.TB, server *testenv.Temporal, service *openroutertest.Server, slots int) site {
	s, cfg := site{DSN: testenv.Postgres(tb), Temporal: server.Address, Slots: slots, Lease: 10 * time.Second}, service.Config()
	s.Service.APIKey, s.Service.BaseURL, s.Service.DefaultModel = cfg.APIKey, cfg.BaseURL, cfg.DefaultModel
	return s
}

// batch is the state of the pipeline "refunds", which has a clerk deal with each order.
type batch struct {
	Orders, Receipts []string
	Spread           bool
}

// app is an application as a user would write it.
func (s site) app(dispatchOnly bool) fx.Option {
	type order struct {
		ID string `json:"id"`
	}
	// It is neither idempotent nor keyed.
	refund := tool.New("refund", "", func(_ context.Context, o order) (string, error) {
		resp, err := http.Post(s.Bank, "text/plain", strings.NewReader(o.ID))
		if err != nil {
			return "", err
		}
		return "refunded", resp.Body.Close()
	})
	return fx.Options(
		fx.NopLogger, fx.StartTimeout(patience), fx.StopTimeout(patience), fxmodule.Module,
		fxmodule.OpenRouter(openrouter.Config{APIKey: s.Service.APIKey, BaseURL: s.Service.BaseURL, DefaultModel: s.Service.DefaultModel}),
		sqlstore.Module(s.DSN, sqlstore.WithMaxConnections(8)),
		temporal.Module(temporal.Config{
			Client: client.Options{HostPort: s.Temporal}, MaxRuns: s.Slots, MaxParts: s.Slots, HeartbeatTimeout: s.Lease, DispatchOnly: dispatchOnly,
		}),
		fxmodule.Pipeline[batch]("refunds", func(g *mesh.Graph[batch], chat model.Chat) error {
			clerk, err := agent.New(chat, agent.Config{Name: "clerk", Tools: []tool.Tool{refund}, Options: model.Options{MaxTokens: 100}})
			each := node.Mapping[batch, string, string]{
				Items: func(b batch) []string { return b.Orders },
				Each: func(ctx context.Context, order string) (string, error) {
					res, err := clerk.Run(ctx, agent.Task{Description: order})
					return res.Output, err
				},
				Collect: func(b batch, items []mesh.Item[string]) batch {
					for _, item := range items {
						b.Receipts = append(b.Receipts, item.Value)
					}
					return b
				},
			}
			g.AddNode("together", node.Map(each))
			each.Options = []mesh.NodeOption{mesh.Distributed()}
			g.AddNode("spread", node.Map(each))
			g.AddConditionalEdge(mesh.Start, func(b batch) string { return map[bool]string{true: "spread", false: "together"}[b.Spread] }, "spread", "together")
			g.AddEdge("spread", mesh.End)
			g.AddEdge("together", mesh.End)
			return err
		}, mesh.WithLease(s.Lease)),
	)
}

// workerMain works until its input ends.
func workerMain(encoded string) int {
	var s site
	if err := json.Unmarshal([]byte(encoded), &s); err != nil {
		panic(err)
	}
	// The owner of a run says so, for a test to know whom it kills.
	owner := fxmodule.Observe(func(_ context.Context, e run.Event) {
		if e.Kind == run.PipelineStarted {
			fmt.Println("owner")
		}
	})
	app := fx.New(s.app(false), owner)
	err := app.Start(context.Background())
	if err == nil {
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		err = app.Stop(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// process is a worker.
type process struct {
	*os.Process
	// owned is when it last took up a run.
	owned atomic.Int64
}

func (s site) spawn(tb testing.TB) *process {
	encoded, err := json.Marshal(s)
	require.NoError(tb, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), siteVariable+"="+string(encoded)), tb.Output()
	_, err = cmd.StdinPipe() // which ends with this process
	require.NoError(tb, err)
	out, err := cmd.StdoutPipe()
	require.NoError(tb, err)
	require.NoError(tb, cmd.Start())
	p, ready := &process{Process: cmd.Process}, make(chan bool, 2)
	var reading sync.WaitGroup
	reading.Go(func() {
		defer close(ready)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if lines.Text() == "ready" {
				ready <- true
			} else {
				p.owned.Store(time.Now().UnixNano())
			}
		}
	})
	tb.Cleanup(func() {
		_ = p.Kill()
		reading.Wait()
		_ = cmd.Wait()
	})
	require.True(tb, <-ready, "the worker has not started")
	return p
}

// front returns the pipeline of a process that is no worker.
func (s site) front(tb testing.TB) (p *mesh.Pipeline[batch], store *sqlstore.Store) {
	app := fxtest.New(tb, s.app(true), fx.Populate(fx.Annotate(&p, fx.ParamTags(`name:"refunds"`)), &store))
	tb.Cleanup(app.RequireStart().RequireStop)
	return p, store
}
