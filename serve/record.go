package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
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
	launch *launch // nil unless a caller has asked for the tenure
	forget func() bool
	// outcomes is the version of the run's stored outcome.
	outcomes int64

	storing sync.Mutex // one commit at a time, in order
	last    int64      // the id of the latest event that has one

	mu      sync.Mutex
	pending []*pendingEvent
	calls   callIndex
	echoes  *echoes     // nil unless all that a replay shows is stored
	timer   *time.Timer // set while a flush is to come
	closed  bool
}

// pendingEvent gets its id as it is stored.
type pendingEvent struct {
	Event
	more    strings.Builder // the text that has been joined to it
	call    *pendingCall
	dropped bool
}

// record begins the recording of a tenure.
func (s *Server) record(ctx context.Context, t tap.Tenure) (*recording, error) {
	r := &recording{Tenure: t, server: s, ctx: ctx, launch: launchOf(ctx, t.RunID), calls: callIndex{}}
	if t.Session > 1 {
		if err := r.catchUp(context.WithoutCancel(ctx)); err != nil {
			return nil, err
		}
	}
	r.feed = s.feeds.open(t.RunID)
	r.feed.begin(r, r.last)
	// A node may be slow to notice that the run has gone to another process, where its readers must follow.
	r.forget = context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), run.ErrSuspended) {
			r.feed.leave(r)
		}
	})
	first := run.Event{Kind: RunStarted}
	if r.last > 0 {
		first.Kind = RunResumed
	}
	r.add(first)
	underWay(ctx, t.RunID)
	return r, nil
}

// catchUp reads what earlier tenures have left.
func (r *recording) catchUp(ctx context.Context) error {
	s, earlier := r.server, outcome{}
	var err error
	if r.outcomes, err = journal.ReadDocument(ctx, s.store, outcomeSpace, r.RunID, &earlier); err != nil {
		return err
	}
	if r.last = earlier.LastEvent; earlier.Session == r.Session-1 {
		r.echoes = newEchoes()
	}
	for chunk, err := range journal.Documents(ctx, s.store, run.DocumentFilter{Space: eventSpace, RunID: r.RunID, After: numbered(r.RunID, r.last)}) {
		if err != nil {
			return err
		}
		r.last = numberOf(chunk)
	}
	if err := r.calls.load(journal.Documents(ctx, s.store, run.DocumentFilter{Space: callSpace, RunID: r.RunID})); err != nil {
		return err
	}
	wished, err := journal.HeedWish(ctx, s.store, r.RunID)
	if wished {
		r.Cancel()
	}
	return err
}

func (r *recording) add(e run.Event) {
	p := &pendingEvent{Event: eventOf(r.ctx, &e)}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch n := len(r.pending); {
	case r.closed, r.echoes != nil && r.echoes.drops(p):
		return
	case n > 0 && p.continues(&r.pending[n-1].Event):
		r.pending[n-1].more.WriteString(p.Text)
		return
	}
	if x := e.Exchange; x != nil && len(x.Messages) > 0 {
		p.call = r.calls.add(x)
	}
	if r.pending = append(r.pending, p); r.timer == nil {
		r.timer = time.AfterFunc(gathering, func() { r.flush(nil) })
	}
}

// flush stores what is pending, with the outcome if there is one, and then shows it. If the commit
// fails, the run has lost its lease or its store, and is being suspended.
func (r *recording) flush(o *outcome) {
	r.storing.Lock()
	defer r.storing.Unlock()
	r.mu.Lock()
	pending := slices.DeleteFunc(r.pending, func(p *pendingEvent) bool { return p.dropped })
	if r.pending, r.timer = nil, nil; r.echoes != nil {
		clear(r.echoes.starts)
	}
	r.mu.Unlock()

	lines := make([]line, len(pending))
	var documents []run.Document
	var chunk []byte
	for i, p := range pending {
		r.last++
		p.ID, p.Text = r.last, p.Text+p.more.String()
		lines[i] = line{p.ID, encode(&p.Event)}
		if chunk = append(append(chunk, lines[i].json...), '\n'); len(chunk) >= chunkBytes || i == len(pending)-1 {
			documents, chunk = append(documents, document(eventSpace, numbered(r.RunID, p.ID), r.RunID, chunk)), nil
		}
		if p.call != nil {
			documents = append(documents, document(callSpace, numbered(r.RunID, p.ID), r.RunID, encode(p.call.numbered(p.ID))))
		}
	}
	if o != nil {
		o.Session, o.LastEvent = r.Session, r.last
		doc := document(outcomeSpace, r.RunID, r.RunID, encode(o))
		doc.Version = r.outcomes + 1
		documents = append(documents, doc)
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
	// Whoever sees that the run has stopped must find its place free.
	if r.flush(o); r.launch != nil {
		r.launch.release()
	}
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
	r.forget()
	r.feed.leave(r)
	r.server.feeds.close(r.RunID)
}

// line is the JSON of an event.
type line struct {
	id   int64
	json []byte
}

// eventsAfter returns some of the stored events that follow an id, and none only if there are none.
func (s *Server) eventsAfter(ctx context.Context, runID string, after int64) (lines []line, err error) {
	const few = 32
	chunks, err := s.store.Documents(ctx, run.DocumentFilter{Space: eventSpace, RunID: runID, After: numbered(runID, after), Limit: few})
	for _, chunk := range chunks {
		id := numberOf(chunk) - int64(bytes.Count(chunk.Data, []byte("\n")))
		for text := range bytes.Lines(chunk.Data) {
			if id++; id > after {
				lines = append(lines, line{id, text[:len(text)-1]})
			}
		}
	}
	return lines, err
}
