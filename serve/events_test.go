package serve_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// talk is a pipeline that emits Words pieces of text and as many other events, once open lets it.
type talk struct {
	Words  int `json:"words"`
	Filler int `json:"filler"`
}

func (w *world) serveTalk(between time.Duration) *site {
	g := mesh.NewGraph[talk]()
	g.AddFunc("talk", func(ctx context.Context, s talk) (talk, error) {
		<-w.open
		for i := range s.Words {
			engine.From(ctx).Emit(run.Event{Kind: run.TextDelta, Text: strconv.Itoa(i)})
			engine.From(ctx).Emit(run.Event{Kind: run.TextDelta, Text: "\n\ndata: x "})
			engine.From(ctx).Emit(run.Event{Kind: run.DraftWithdrawn, Text: strings.Repeat("x", s.Filler)})
			time.Sleep(between)
		}
		return s, nil
	})
	g.AddEdge(mesh.Start, "talk")
	g.AddEdge("talk", mesh.End)
	p, err := g.Compile("talk", mesh.WithStore(w.store))
	require.NoError(w.t, err)
	return w.serve(func(c *serve.Config) {
		c.Endpoints, c.MaxRuns, c.MaxRunsPerSubject = []serve.Endpoint{serve.Pipeline(p)}, 5000, 5000
	})
}

func (s *site) startTalk(words, filler int) string {
	return s.ask[serve.Run]("bob", "POST /pipelines/talk/runs", fmt.Sprintf(`{"input": {"words": %d, "filler": %d}}`, words, filler)).ID
}

// requireWhole checks that events are all those of a talk, in order.
func requireWhole(t testing.TB, events []serve.Event, words int) {
	var got, want strings.Builder
	for i, e := range events {
		if e.ID != int64(i+1) {
			require.EqualValues(t, i+1, e.ID)
		}
		if e.Kind == run.TextDelta {
			got.WriteString(e.Text)
		}
	}
	for i := range words {
		fmt.Fprint(&want, i, "\n\ndata: x ")
	}
	require.Equal(t, want.String(), got.String())
	require.Equal(t, words, count(events, run.DraftWithdrawn))
	require.Equal(t, run.NodeFinished, events[len(events)-1].Kind)
}

func count(events []serve.Event, kind run.EventKind) (n int) {
	for _, e := range events {
		if e.Kind == kind {
			n++
		}
	}
	return n
}

func TestAReaderThatKeepsLeavingMissesNothing(t *testing.T) {
	const words = 200
	w := newWorld(t)
	sites := []*site{w.serveTalk(time.Millisecond), w.serveTalk(0)}
	id := sites[0].startTalk(words, 100)
	close(w.open)
	var events []serve.Event
	for turn, ended := 0, false; !ended; turn++ {
		for e := range sites[turn%2].events("bob", id, "Last-Event-ID", strconv.Itoa(len(events))) {
			if ended = e.Run != nil && e.Run.Status.Ended(); e.ID > 0 {
				if events = append(events, e); len(events)%37 == 0 {
					break
				}
			}
		}
	}
	requireWhole(t, events, words)
	require.Equal(t, events, sites[0].until(run.Completed, "bob", id))
}

func TestAReaderThatStallsHoldsNoRunUp(t *testing.T) {
	const words = 500
	w := newWorld(t)
	s := w.serveTalk(0)
	id := s.startTalk(words, 1000)
	bob, err := s.ClientFor(harness.Identity{Subject: "bob"})
	require.NoError(t, err)
	var events []serve.Event
	for e, err := range bob.Events(t.Context(), id, 0) {
		require.NoError(t, err)
		if e.Kind == serve.RunStarted {
			close(w.open)
			s.until(run.Completed, "bob", id)
		}
		if e.ID > 0 {
			events = append(events, e)
		}
	}
	requireWhole(t, events, words)
}

func TestManyEventsAndHugeOnesArriveWhole(t *testing.T) {
	onEachStore(t, func(t *testing.T, w *world) {
		here, there := w.serveTalk(0), w.serveTalk(0)
		close(w.open)
		for words, filler := range map[int]int{5000: 0, 2: 2 << 20} {
			id := here.startTalk(words, filler)
			requireWhole(t, here.until(run.Completed, "bob", id), words)
			requireWhole(t, there.until(run.Completed, "bob", id), words)
		}
	})
}

func TestAHeadRequestDoesNotWaitForTheRun(t *testing.T) {
	s := newWorld(t).serve()
	id := s.start("bob", "wait")
	req := httptest.NewRequestWithContext(t.Context(), http.MethodHead, "/runs/"+id+"/events", nil)
	req.Header.Set("Authorization", "Bearer bob")
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, req)
	require.Equal(t, "text/event-stream", answer.Header().Get("Content-Type"))
}

// BenchmarkStreamingRuns holds 2,000 runs at once, each with a reader over HTTP in this process. It
// fails if an event is lost, or if later rounds leave more on the heap, or more goroutines, than the first.
func BenchmarkStreamingRuns(b *testing.B) {
	const runs, words = 2000, 25
	w := newWorld(b)
	s := w.serveTalk(100 * time.Millisecond)
	heap := func() float64 {
		b.StopTimer()
		defer b.StartTimer()
		s.web.CloseIdleConnections()
		time.Sleep(time.Second)
		runtime.GC()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	round := func() (held, left float64) {
		w.open = make(chan struct{})
		var connected, done sync.WaitGroup
		for range runs {
			id := s.startTalk(words, 0)
			connected.Add(1)
			done.Go(func() {
				arrived := sync.OnceFunc(connected.Done)
				defer arrived()
				var events []serve.Event
				for e := range s.events("bob", id) {
					if arrived(); e.ID > 0 {
						events = append(events, e)
					}
				}
				requireWhole(b, events, words)
			})
		}
		connected.Wait()
		held = heap()
		close(w.open)
		done.Wait()
		return held, heap()
	}
	held, first := round()
	last, goroutines := first, runtime.NumGoroutine()
	for b.Loop() {
		held, last = round()
		// The runtime keeps what it has needed for its most goroutines, and that number varies.
		require.Less(b, last, first+2, "MiB on the heap")
		require.Less(b, runtime.NumGoroutine(), goroutines+10)
	}
	b.ReportMetric(held, "MiB-held")
	b.ReportMetric(first, "MiB-after-first")
	b.ReportMetric(last, "MiB-after-last")
}
