package journal

import (
	"bytes"
	"context"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Events reach another process as documents, which their reader deletes: those of a run
// its caller, and those of a part the run's owner.
const (
	runEventSpace  = "relay/run"
	partEventSpace = "relay/part"
	// leftSpace has a document for each caller who has stopped reading.
	leftSpace = "relay/left"
)

const (
	// relayDelay is how long events wait for others to be stored with.
	relayDelay = 50 * time.Millisecond
	// relayBytes is the size from which the work waits for its events to be stored.
	relayBytes = 1 << 20
)

// relayed is an event as JSON.
type relayed struct {
	run.Event
	Media *model.Message
	Err   *portable.Error
}

var relayOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsonv2.OmitZeroStructFields(true))

// Relay stores events for another process, under the lease of its journal.
type Relay struct {
	journal       *Journal
	space, prefix string
	// caller is the id of the asking that it is for, if it is for one.
	caller string

	mu      sync.Mutex
	pending []byte
	stored  int
	closed  bool
	timer   *time.Timer // set while a flush is to come
}

func (j *Journal) newRelay(space, source string, tenure int64) *Relay {
	return &Relay{journal: j, space: space, prefix: fmt.Sprintf("%s/%016x/", source, tenure)}
}

// RelayToCaller returns nil unless whoever has asked for the run wants its events.
func (j *Journal) RelayToCaller() *Relay {
	if j.asked == nil || !j.asked.Watched {
		return nil
	}
	r := j.newRelay(runEventSpace, j.asked.ID, int64(j.Sessions))
	r.caller = j.asked.ID
	return r
}

// Add has e stored soon.
func (r *Relay) Add(e run.Event) {
	out := relayed{Event: e, Err: portable.Of(e.Err)}
	if e.Media != nil {
		out.Media = &model.Message{Parts: []model.Part{e.Media}}
	}
	line, err := jsonv2.Marshal(out, relayOptions)
	if err != nil { // some media cannot be read again, and the cost matters more
		if out.Media = nil; e.Exchange != nil {
			out.Exchange = &run.Exchange{Operation: e.Exchange.Operation, Requested: e.Exchange.Requested, Outcome: e.Exchange.Outcome, Began: e.Exchange.Began}
		}
		line, _ = jsonv2.Marshal(out, relayOptions)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	if r.pending = append(append(r.pending, line...), '\n'); len(r.pending) >= relayBytes {
		r.flush()
	} else if r.timer == nil {
		r.timer = time.AfterFunc(relayDelay, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.flush()
		})
	}
}

// Close returns once all that was added is stored. Later events are dropped. It takes a nil relay.
func (r *Relay) Close() {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.flush()
		r.closed = true
	}
}

func (r *Relay) flush() {
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.timer = nil; len(r.pending) == 0 {
		return
	}
	r.stored++
	// If this fails, the lease or the store is lost, and the work is being suspended.
	_ = r.journal.CommitDocuments(run.Document{Space: r.space, Key: fmt.Sprintf("%s%016x", r.prefix, r.stored), Version: 1, RunID: r.journal.RunID, Data: r.pending})
	if r.pending = nil; r.caller == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	if left, _ := LookUp(ctx, r.journal.Store, leftSpace, r.caller); left.Version > 0 {
		r.closed = true
		_ = r.journal.dropEvents(ctx) // else they go with the run
	}
}

// stopWatching has the workers store no more events for this process.
func (j *Journal) stopWatching(ctx context.Context) error {
	if err := Offer(ctx, j.Store, run.Document{Space: leftSpace, Key: j.asked.ID, Version: 1, RunID: j.RunID, Data: []byte("{}")}); err != nil {
		return err
	}
	return j.dropEvents(ctx)
}

func (j *Journal) dropEvents(ctx context.Context) error {
	return j.takeEvents(ctx, runEventSpace, func(string, run.Event) {})
}

// RelayedEvents hands see the events that workers have stored for this process's [Journal.Ask].
func (j *Journal) RelayedEvents(ctx context.Context, see func(run.Event)) error {
	return j.takeEvents(ctx, runEventSpace, func(source string, e run.Event) {
		if source == j.asked.ID {
			see(e)
		}
	})
}

// takeEvents reads and deletes all that a space has of the run. Each source's come in their order.
func (j *Journal) takeEvents(ctx context.Context, space string, see func(source string, e run.Event)) error {
	for filter := (run.DocumentFilter{Space: space, RunID: j.RunID, Limit: 64}); ; {
		page, err := j.Store.Documents(ctx, filter)
		if err != nil || len(page) == 0 {
			return err
		}
		var taken run.Batch
		for _, doc := range page {
			taken.Documents = append(taken.Documents, Deletion(doc))
		}
		// Deleting comes first, or a failure of that would show the events twice.
		if err := j.Store.Commit(ctx, taken); errors.Is(err, run.ErrConflict) {
			continue
		} else if err != nil {
			return err
		}
		for _, doc := range page {
			source, _, _ := strings.Cut(doc.Key, "/")
			for line := range bytes.Lines(doc.Data) {
				var in relayed
				if err := jsonv2.Unmarshal(line, &in, relayOptions); err != nil {
					return err
				}
				if in.Event.Err = in.Err.Err(); in.Media != nil && len(in.Media.Parts) > 0 {
					in.Event.Media = in.Media.Parts[0]
				}
				see(source, in.Event)
			}
		}
		if len(page) < filter.Limit {
			return nil
		}
	}
}
