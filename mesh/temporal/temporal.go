// Package temporal spreads durable runs over many processes, with a Temporal server between
// them. Under fx it is one option, beside a store that all of them can reach:
//
//	sqlstore.Module(postgresURL),
//	temporal.Module(temporal.Config{}),
//
// Every process of the application is then a worker. Runs, and the nodes and map items that are
// mesh.Distributed, go to whichever has room.
//
// Temporal dispatches the work, notices a lost worker and keeps the timers of paused runs. The
// store stays the record, and fences a worker that comes back too late. Nodes run in activities, so
// no rule of Temporal's workflows applies to them, and its history has nothing but ids.
package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// Config describes a process's part in a cluster. The zero value is for a server on this machine.
type Config struct {
	// Client has the server's address, the namespace, and TLS or credentials. Its default logger is
	// slog's, for errors alone.
	Client client.Options
	// Name tells apart the clusters of one store, where programs with different pipelines share that.
	// Those of different stores never meet.
	Name string

	// MaxRuns is how many runs this process works on at once, and MaxParts how many distributed
	// nodes and items beside them. The defaults are 256 and 64.
	MaxRuns, MaxParts int
	// DispatchOnly makes a process that starts runs and waits for them, and works on none.
	DispatchOnly bool
	// HeartbeatTimeout is how long a worker may be silent before its work goes to another. That one
	// must also wait out mesh.WithLease. The default is 10 seconds.
	HeartbeatTimeout time.Duration
}

// Cluster is a [mesh.Cluster] on Temporal. It is safe for concurrent use.
type Cluster struct {
	cfg    Config
	client client.Client
	queue  string
}

// Open connects to the server, for the runs of store. The caller must close the cluster.
func Open(ctx context.Context, store run.Store, cfg Config) (*Cluster, error) {
	switch {
	case store == nil:
		return nil, errors.New("temporal: a cluster needs a store")
	case min(cfg.MaxRuns, cfg.MaxParts) < 0:
		return nil, errors.New("temporal: a limit is negative; leave it zero for the default")
	case cfg.HeartbeatTimeout != 0 && cfg.HeartbeatTimeout < time.Second:
		return nil, errors.New("temporal: HeartbeatTimeout is under a second, which the server's timers cannot keep")
	}
	cfg.MaxRuns, cfg.MaxParts = cmp.Or(cfg.MaxRuns, 256), cmp.Or(cfg.MaxParts, 64)
	cfg.HeartbeatTimeout = cmp.Or(cfg.HeartbeatTimeout, journal.DefaultTTL)
	if cfg.Client.Logger == nil {
		cfg.Client.Logger = errorsOnly{log.NewStructuredLogger(slog.Default())}
	}
	queue, err := queueOf(ctx, store, cfg.Name)
	if err != nil {
		return nil, fmt.Errorf("temporal: %w", err)
	}
	connected, err := client.DialContext(ctx, cfg.Client)
	if err != nil {
		return nil, fmt.Errorf("temporal at %s: %w", cmp.Or(cfg.Client.HostPort, client.DefaultHostPort), err)
	}
	return &Cluster{cfg, connected, queue}, nil
}

// Close ends the connection. Stop the workers first.
func (c *Cluster) Close() error {
	c.client.Close()
	return nil
}

// queueSpace has the name of each cluster's task queue. It is made up once for each store, so that
// no worker gets the runs of another application, or of another stage of this one.
const queueSpace = "temporal/queues"

func queueOf(ctx context.Context, store run.Store, name string) (string, error) {
	key := "queue " + name
	err := journal.Offer(ctx, store, run.Document{Space: queueSpace, Key: key, Version: 1, Data: []byte("agentmesh-" + run.NewID()[:12])})
	if err != nil {
		return "", err
	}
	doc, err := store.Document(ctx, queueSpace, key)
	return string(doc.Data), err
}

// Dispatch starts the workflow of t, or wakes it.
func (c *Cluster) Dispatch(ctx context.Context, t mesh.Task) error {
	options := client.StartWorkflowOptions{ID: c.workflowID(t), TaskQueue: c.queue, WorkflowTaskTimeout: workflowTaskTimeout}
	_, err := c.client.SignalWithStartWorkflow(ctx, options.ID, wakeSignal, nil, options, workflowName, job{escaped(t), c.cfg.HeartbeatTimeout})
	if err != nil {
		return fmt.Errorf("temporal: dispatching run %.80q: %w", t.RunID, err)
	}
	return nil
}

// workflowID shows the run's id, unless that is too long for some server's database.
func (c *Cluster) workflowID(t mesh.Task) string {
	const longest = 160
	id := url.PathEscape(t.RunID)
	if len(id) > longest {
		id = id[:longest] + "~" + journal.DigestOf(id).String()
	}
	if id = c.queue + "/" + id; t.Lane != "" {
		id += "/" + t.Lane
	}
	return id
}

// escaped returns t in a form that survives as JSON, since an id can have any bytes.
func escaped(t mesh.Task) mesh.Task {
	return mesh.Task{Pipeline: url.PathEscape(t.Pipeline), RunID: url.PathEscape(t.RunID), Lane: t.Lane}
}

func unescaped(t mesh.Task) mesh.Task {
	t.Pipeline, _ = url.PathUnescape(t.Pipeline)
	t.RunID, _ = url.PathUnescape(t.RunID)
	return t
}

// errorsOnly leaves out what the SDK says of each poll and heartbeat while a server restarts.
type errorsOnly struct{ log.Logger }

func (errorsOnly) Debug(string, ...any) {}
func (errorsOnly) Info(string, ...any)  {}
func (errorsOnly) Warn(string, ...any)  {}
