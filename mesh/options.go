package mesh

import (
	"context"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

const (
	defaultMaxSteps    = 100
	defaultConcurrency = 32
	defaultUndoTimeout = 5 * time.Minute
)

// Option configures a pipeline as it is compiled.
type Option func(*settings)

type settings struct {
	maxSteps     int
	concurrency  int
	undoTimeout  time.Duration
	nodeDefaults []NodeOption
	store        run.Store
	leaseTTL     time.Duration
	host         *run.Host
	cluster      Cluster
	prepare      []func(context.Context) context.Context
}

// WithMaxSteps sets how often one run may visit any one node. It bounds loops,
// and leaves long chains alone. The default is 100.
func WithMaxSteps(n int) Option { return func(s *settings) { s.maxSteps = n } }

// WithMaxConcurrency sets how many nodes of one run may work at once. The
// default is 32.
func WithMaxConcurrency(n int) Option { return func(s *settings) { s.concurrency = n } }

// WithUndoTimeout sets how long each undo may take. The default is 5 minutes.
func WithUndoTimeout(d time.Duration) Option { return func(s *settings) { s.undoTimeout = d } }

// WithNodeDefaults applies options to every node, before the node's own.
func WithNodeDefaults(options ...NodeOption) Option {
	return func(s *settings) { s.nodeDefaults = append(s.nodeDefaults, options...) }
}

// WithStore makes runs durable: each node, map item, model call and tool call is
// recorded as it ends, and [Pipeline.Resume] goes on from there after a crash, a
// stop or a pause. The state must survive encoding/json. Nil means no store.
//
// A pipeline that runs inside another run is a part of that, whatever its store: it
// is durable if the outermost is.
func WithStore(store run.Store) Option { return func(s *settings) { s.store = store } }

// WithLease sets how long a process that has died or frozen keeps others from its
// runs. The default is 10 seconds.
func WithLease(d time.Duration) Option { return func(s *settings) { s.leaseTTL = d } }

// WithContext has each run and resume go on under the context that prepare derives
// from the caller's, such as with a budget or a policy of the pipeline's own.
func WithContext(prepare func(context.Context) context.Context) Option {
	return func(s *settings) { s.prepare = append(s.prepare, prepare) }
}

// WithHost has host watch and drain the pipeline's runs. Package fxmodule sets it.
func WithHost(host *run.Host) Option { return func(s *settings) { s.host = host } }

// RunOption configures one run.
type RunOption func(*runSettings)

type runSettings = engine.Options

// WithRunID names the run, such as after the request that it serves. The default
// is random. A pipeline that runs inside another run keeps that run's id.
func WithRunID(id string) RunOption { return func(s *runSettings) { s.ID = id } }
