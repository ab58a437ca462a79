package clustertest_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/mesh/temporal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

func TestMain(m *testing.M) {
	if site := os.Getenv(siteVariable); site != "" {
		os.Exit(workerMain(site))
	}
	os.Exit(m.Run())
}

const (
	slotsPerWorker = 2
	// patience only keeps a test that has failed from hanging.
	patience = 2 * time.Minute
)

var errBoom = errors.New("boom")

// cases are the tests that every cluster must pass, which share one Temporal server.
var cases = []func(*world){
	itemsSpreadOverTheWorkers, innerPipelineGoesToAWorker, resultIsThatOfOneProcess, failureIsNotRetried, toleratedFailuresAreReported,
	undosOfPartsRun, partsWhichCannotBeReachedStay, businessKeyHoldsAcrossWorkers,
	capHoldsAcrossWorkers, capHoldsAcrossRuns, capOfANodeHoldsAcrossWorkers, rulesReachTheParts, resumerNarrows,
	decisionWakesARun, expiryWakesARun, cancellationReachesTheParts, timeoutReachesTheParts, stoppedWorkersHandOver, changedCodeIsReported,
	streamHasTheEventsOfParts, serverWorksUnchanged,
	cancellationOutranksAPause, cancellationReachesPartsThatAreCalledBack, cancelledRunResumesWithoutACluster, callerWhoLeavesHasTheBill, capOutlastsARunThatWasLeft, streamThatWasLeftLeavesNoEvents,
	callBesideAMapDoesNotStopIt, reusedIDGetsItsOwnRules, secondMapOfANodeSpreads,
	ownSignalEndsTheRun, undosCompiledForEachItemAreRefused, partWhoseUndosShareANameStays, failedUndoIsReportedOnce, failuresWithinAPartMatchSentinels, innerStreamHasTheEventsOfParts,
}

func TestInMemory(t *testing.T) { runCases(t, inMemory) }

func inMemory(t *testing.T) *world {
	return newWorld(t, filepath.Join(t.TempDir(), "runs.db"), func(run.Store) mesh.Cluster { return newMemory(t.Context()) })
}

func TestOnTemporal(t *testing.T) {
	t.Parallel()
	server := testenv.StartTemporal(t)
	runCases(t, func(t *testing.T) *world { return onTemporal(t, server) })
}

func runCases(t *testing.T, open func(*testing.T) *world) {
	for _, test := range cases {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) {
			t.Parallel()
			test(open(t))
		})
	}
}

func onTemporal(t *testing.T, server *testenv.Temporal) *world {
	return newWorld(t, testenv.Postgres(t), func(store run.Store) mesh.Cluster {
		cluster, err := temporal.Open(t.Context(), store, temporal.Config{Client: client.Options{HostPort: server.Address}, MaxParts: slotsPerWorker, HeartbeatTimeout: 4 * time.Second})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, cluster.Close()) })
		return cluster
	})
}

// world is a store and a cluster, with a stand-in that says what it was told.
type world struct {
	*testing.T
	*require.Assertions
	ctx     context.Context
	store   *sqlstore.Store
	cluster mesh.Cluster
	service *openroutertest.Server
	chat    model.Chat
	// What has really happened, and what workers have reported.
	log, faults tally
}

func newWorld(t *testing.T, dsn string, connect func(run.Store) mesh.Cluster) *world {
	w := &world{T: t, Assertions: require.New(t), service: openroutertest.Start(t)}
	var cancel context.CancelFunc
	w.ctx, cancel = context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	w.service.Handle(func(r openroutertest.Request) openroutertest.Reply { return openroutertest.Say(r.LastUserText()) })
	w.store, w.chat = openStore(t, dsn), w.service.Client()
	w.cluster = connect(w.store)
	return w
}

func openStore(tb testing.TB, dsn string) *sqlstore.Store {
	store, err := sqlstore.Open(tb.Context(), dsn, sqlstore.WithoutSync())
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, store.Close()) })
	return store
}

type workerKey struct{}

// workerOf returns "" in the caller's process.
func workerOf(ctx context.Context) string {
	name, _ := ctx.Value(workerKey{}).(string)
	return name
}

// hire starts a worker, which works until stop returns.
func (w *world) hire(name string, p mesh.Resumable) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), workerKey{}, name))
	var working sync.WaitGroup
	working.Go(func() {
		report := func(_ string, err error) { w.faults.add(err.Error()) }
		assert.NoError(w.T, mesh.Worker{Pipelines: []mesh.Resumable{p}, OnError: report}.Run(ctx))
	})
	stop = func() {
		cancel()
		working.Wait()
	}
	w.Cleanup(stop)
	return stop
}

func (w *world) compile(g *mesh.Graph[state], options ...mesh.Option) *mesh.Pipeline[state] {
	p, err := g.Compile("p", append(options, mesh.WithStore(w.store), mesh.WithCluster(w.cluster))...)
	w.NoError(err)
	return p
}

// deploy compiles a pipeline, and starts three workers for it.
func (w *world) deploy(g *mesh.Graph[state], options ...mesh.Option) *mesh.Pipeline[state] {
	p := w.compile(g, options...)
	for _, name := range []string{"x", "y", "z"} {
		w.hire(name, p)
	}
	return p
}

// start begins the run "r", which must stop with want.
func (w *world) start(ctx context.Context, p *mesh.Pipeline[state], want error) mesh.Result[state] {
	w.Helper()
	res, err := p.Run(ctx, state{}, mesh.WithRunID("r"))
	w.ErrorIs(err, want)
	return res
}

func (w *world) until(holds func() bool) {
	w.Helper()
	w.Eventually(holds, patience, 10*time.Millisecond)
}

func (w *world) awaitStatus(want run.Status) (info run.Info) {
	w.Helper()
	w.until(func() bool {
		info, _ = w.store.Run(w.ctx, "r")
		return info.Status == want
	})
	return info
}

func (w *world) decideAll(count int, d harness.Decision) {
	w.Helper()
	pauses, err := harness.Pauses(w.ctx, w.store, harness.PauseFilter{})
	w.NoError(err)
	w.Len(pauses, count)
	for _, p := range pauses {
		d.By = "ops"
		w.NoError(harness.Decide(w.ctx, w.store, p.ID, d))
	}
}

// say is a paid call.
func (w *world) say(ctx context.Context, text string) (string, error) {
	resp, err := w.chat.Complete(ctx, model.Request{Messages: []model.Message{model.User(text)}, MaxTokens: 100})
	return resp.Message.Text(), err
}

type tally struct {
	mu    sync.Mutex
	lines []string
}

func (l *tally) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

func (l *tally) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

type state struct{ Log []string }

func (s state) with(lines ...string) state { return state{append(slices.Clip(s.Log), lines...)} }

type step = func(context.Context, state) (state, error)

// chain declares the steps as nodes "a", "b" and so on, one after another. A step's options follow it.
func chain(steps ...any) *mesh.Graph[state] {
	g, last := mesh.NewGraph[state](), mesh.Start
	for name := 'a'; len(steps) > 0; name++ {
		fn := steps[0].(step)
		var options []mesh.NodeOption
		for steps = steps[1:]; len(steps) > 0; steps = steps[1:] {
			option, ok := steps[0].(mesh.NodeOption)
			if !ok {
				break
			}
			options = append(options, option)
		}
		g.AddFunc(string(name), fn, options...)
		g.AddEdge(last, string(name))
		last = string(name)
	}
	g.AddEdge(last, mesh.End)
	return g
}

func numbers(n int) (all []string) {
	for i := range n {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

// spread is a distributed map over the numbers below n, whose values go into the state.
func spread(n int, each func(context.Context, string) (string, error), options ...mesh.NodeOption) step {
	return func(ctx context.Context, s state) (state, error) {
		items, err := mesh.Map(ctx, numbers(n), 0, each, append(options, mesh.Distributed())...)
		for _, item := range items {
			s = s.with(item.Value)
		}
		return s, err
	}
}

// meeting lets those who come to it go on once there are enough of them.
type meeting struct {
	sync.WaitGroup
	left atomic.Int32
}

func meetingOf(n int) *meeting {
	m := new(meeting)
	m.Add(n)
	m.left.Store(int32(n))
	return m
}

func (m *meeting) join() {
	if m.left.Add(-1) >= 0 {
		m.Done()
	}
	m.Wait()
}

// allSlots is a number of parts that can be at work at once only on three workers.
const allSlots = 3 * slotsPerWorker
