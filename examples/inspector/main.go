// Inspector serves a support desk to the browser: a graph that lights up as it works,
// every call with its cost, and a refund that waits for your approval.
//
//	go run ./examples/inspector
//
// Open the address that it prints. It listens on loopback, with a new token each time,
// and keeps its runs in a temporary folder. With OPENROUTER_API_KEY set it uses
// OpenRouter. Without, it uses a local stand-in.
package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
)

func main() {
	ctx := demo.Interruptible()
	const pace = 150 * time.Millisecond
	os.Exit(demo.ExitCode(ctx, os.Stderr, "inspector", host(ctx, os.Stdout, pace)))
}

// host serves until ctx ends. pace slows the stand-in and the tools, so that there is something to watch.
func host(ctx context.Context, out io.Writer, pace time.Duration) error {
	cfg, stop := demo.Config(out, standIn(pace))
	defer stop()
	client, err := openrouter.New(cfg)
	if err != nil {
		return err
	}
	defer client.Close()

	folder, err := os.MkdirTemp("", "inspector")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	store, err := sqlstore.Open(ctx, filepath.Join(folder, "runs.db"))
	if err != nil {
		return err
	}
	defer store.Close()
	desk, err := newDesk(client, store, shop{latency: pace})
	if err != nil {
		return err
	}

	token := rand.Text()
	server, err := serve.New(ctx, serve.Config{
		Endpoints: []serve.Endpoint{desk},
		Inspector: true,
		Identify:  bearer(token),
		Permit: func(harness.Identity) serve.Permissions {
			return serve.Permissions{Approve: true, Inspect: true, Fork: true}
		},
		Budget: harness.Budget{MaxCost: model.MustUSD("0.25"), MaxModelCalls: 30},
		Govern: govern,
		Notice: notice(),
	})
	if err != nil {
		return err
	}
	defer server.Close()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Open http://%s/#token=%s\n", listener.Addr(), token)
	front := &http.Server{Handler: server, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = front.Close() })
	if err := front.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func bearer(token string) func(*http.Request) (harness.Identity, error) {
	return func(r *http.Request) (harness.Identity, error) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			return harness.Identity{}, errors.New("wrong token")
		}
		return harness.Identity{Subject: "support-lead"}, nil
	}
}

// govern has every write wait for a person.
func govern(ctx context.Context, _ harness.Identity) context.Context {
	return harness.WithPolicy(ctx, harness.Policy{Tools: []string{"*"}, Resources: []string{"orders/*"}, Approve: tool.Write})
}

func notice() string {
	if os.Getenv("OPENROUTER_API_KEY") != "" {
		return ""
	}
	return "A local stand-in answers in place of the models, and the costs are not real."
}
