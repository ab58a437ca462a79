package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/tap"
	"github.com/agentmesh/agentmesh/run"
)

const (
	// gathering is how long events wait for others to be stored with.
	gathering = 25 * time.Millisecond
	// chunkBytes is the size from which a document of events is full.
	chunkBytes = 64 << 10
)

// recording stores the events of a run while this process has it. An event is sent only once it
// is stored, so an id means the same after any crash, and the run never waits for a reader.
type recording struct {
	tap.Tenure
	server *Server
	ctx    context.Context // the run's
	feed   *feed
	// outcomes is the version of the run's stored outcome.
	outcomes int64

	storing sync.Mutex // one commit at a time, in order

	mu      sync.Mutex
	last    int64
	pending []*pendingEvent
	calls   map[string]lastCall // by path
	timer   *time.Timer         // set while a flush is to come
	closed  bool
}

type pendingEvent struct {
	Event
	more strings.Builder // the text that has been joined to it
	call *storedCall
}

// record begins the recording of a tenure.
func (s *Server) record(ctx context.Context, t tap.Tenure) (*recording, error) {
	r := &recording{Tenure: t, server: s, ctx: ctx, calls: map[string]lastCall{}}
	l, _ := ctx.Value(launchKey{}).(*launch)
	var err error
	if t.Resumed {
		err = r.catchUp(context.WithoutCancel(ctx))
	}
	if err == nil && l != nil && l.request != nil {
		err = t.Commit(document(requestSpace, t.RunID, t.RunID, l.request))
	}
	if err != nil {
		return nil, err
	}
	r.feed = s.feeds.open(t.RunID)
	r.feed.begin(r, r.last)
	first := run.Event{Kind: RunStarted}
	if r.last > 0 {
		first.Kind = RunResumed
	}
	if r.add(first); l != nil {
		l.done <- nil
	}
	return r, nil
}

// catchUp reads what earlier tenures have left.
func (r *recording) catchUp(ctx context.Context) error {
	s := r.server
	for chunk, err := range s.documents(ctx, run.DocumentFilter{Space: eventSpace, RunID: r.RunID}) {
		if err != nil {
			return err
		}
		r.last = lastOf(chunk)
	}
	earlier, err := s.lookUp(ctx, outcomeSpace, r.RunID)
	if r.outcomes = earlier.Version; err != nil {
		return err
	}
	wish, err := s.lookUp(ctx, cancelSpace, r.RunID)
	if wish.Open {
		r.Cancel()
	}
	return err
}

func (r *recording) add(e run.Event) {
	p := &pendingEvent{Event: eventOf(r.ctx, &e)}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch n := len(r.pending); {
	case r.closed:
		return
	case n > 0 && p.continues(&r.pending[n-1].Event):
		r.pending[n-1].more.WriteString(p.Text)
		return
	}
	r.last++
	p.ID, r.pending = r.last, append(r.pending, p)
	if x := e.Exchange; x != nil && len(x.Messages) > 0 {
		p.call, r.calls[e.Path] = newStoredCall(x, r.calls[e.Path]), lastCall{p.ID, slices.Clone(x.Messages)}
	} else if e.Kind == run.AgentFinished || e.Kind == run.NodeFinished || e.Kind == run.ItemFinished {
		delete(r.calls, e.Path)
	}
	if r.timer == nil {
		r.timer = time.AfterFunc(gathering, func() { r.flush() })
	}
}

// flush stores what is pending, and then shows it. If the commit fails, the run has lost its lease
// or its store, and is being suspended.
func (r *recording) flush(documents ...run.Document) {
	r.storing.Lock()
	defer r.storing.Unlock()
	r.mu.Lock()
	pending := r.pending
	r.pending, r.timer = nil, nil
	r.mu.Unlock()

	lines := make([]line, len(pending))
	var chunk []byte
	for i, p := range pending {
		p.Text += p.more.String()
		lines[i] = line{p.ID, encode(&p.Event)}
		if chunk = append(append(chunk, lines[i].json...), '\n'); len(chunk) >= chunkBytes || i == len(pending)-1 {
			documents, chunk = append(documents, document(eventSpace, numbered(r.RunID, p.ID), r.RunID, chunk)), nil
		}
		if p.call != nil {
			documents = append(documents, document(callSpace, numbered(r.RunID, p.ID), r.RunID, encode(p.call)))
		}
	}
	if len(documents) > 0 && r.Commit(documents...) == nil {
		r.feed.publish(r, lines)
	}
}

// encode is for our own types, which always have JSON. It is on one line.
func encode[T any](value *T) []byte {
	text, _ := json.Marshal(value)
	return text
}

// end stores the last events with what came of the tenure.
func (r *recording) end(o *outcome, err error) {
	r.close()
	if err != nil {
		r.server.report(fmt.Errorf("run %q: its output: %w", r.RunID, err))
		o = &outcome{Output: json.RawMessage("null")}
	}
	o.Session = r.Session
	doc := document(outcomeSpace, r.RunID, r.RunID, encode(o))
	doc.Version = r.outcomes + 1
	r.flush(doc)
}

func (r *recording) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed = true; r.timer != nil {
		r.timer.Stop()
	}
}

func (r *recording) leave() {
	r.close()
	r.feed.leave(r)
	r.server.feeds.close(r.RunID)
}

// line is the JSON of an event.
type line struct {
	id   int64
	json []byte
}

func lastOf(chunk run.Document) int64 {
	id, _ := strconv.ParseInt(chunk.Key[strings.LastIndexByte(chunk.Key, '/')+1:], 16, 64)
	return id
}

// eventsAfter returns some of the stored events that follow an id, and none only if there are none.
func (s *Server) eventsAfter(ctx context.Context, runID string, after int64) (lines []line, err error) {
	const few = 32
	chunks, err := s.store.Documents(ctx, run.DocumentFilter{Space: eventSpace, RunID: runID, After: numbered(runID, after), Limit: few})
	for _, chunk := range chunks {
		id := lastOf(chunk) - int64(bytes.Count(chunk.Data, []byte("\n")))
		for text := range bytes.Lines(chunk.Data) {
			if id++; id > after {
				lines = append(lines, line{id, text[:len(text)-1]})
			}
		}
	}
	return lines, err
}
