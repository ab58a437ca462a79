package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/agentmesh/agentmesh/run"
)

// How often a reader looks at a run that is not at work here: often while it moves, and less
// and less while it does not.
const (
	quickestLook = 200 * time.Millisecond
	slowestLook  = 3 * time.Second
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 15 * time.Second
)

// Events yields the events of a run that follow the id after, first those that are stored and
// then each as it comes. It waits through pauses, and ends with the [RunStatus] of a run that has
// ended. An error is the last element. Neither a slow loop nor leaving it has any effect on the run.
func (c *Client) Events(ctx context.Context, id string, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		listening := true
		err := c.follow(ctx, id, after, func(lines []line) (err error) {
			for i := 0; i < len(lines) && err == nil; i++ {
				var e Event
				if err = json.Unmarshal(lines[i].json, &e); err == nil && !yield(e, nil) {
					listening, err = false, context.Canceled
				}
			}
			return err
		})
		if err != nil && listening {
			yield(Event{}, err)
		}
	}
}

// Wait returns the report of a run once that has ended, or is paused and waits for a decision.
// It counts as an open stream, and has no effect on the run.
func (c *Client) Wait(ctx context.Context, id string) (Report, error) {
	return c.Watch(ctx, id, math.MaxInt64, func(Event) {})
}

// Watch is [Client.Wait], and meanwhile shows see the events that follow the id after.
func (c *Client) Watch(ctx context.Context, id string, after int64, see func(Event)) (Report, error) {
	for e, err := range c.Events(ctx, id, after) {
		if err != nil {
			return Report{}, err
		}
		if see(e); e.Kind == RunStatus && e.Run.Status == run.Paused {
			if r, err := c.Report(ctx, id); err != nil || r.AtRest() {
				return r, err
			}
		}
	}
	return c.Report(ctx, id)
}

// follow hands send the events of a run until that has ended. It hands it none at first, and
// again whenever it has been quiet for long.
func (c *Client) follow(ctx context.Context, id string, after int64, send func([]line) error) error {
	s := c.server
	info, _, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	if c.screened(info.Pipeline) {
		whole := send
		send = func(lines []line) error { return whole(screen(lines)) }
	}
	release, err := s.streams.take(c.identity.Subject)
	if err != nil {
		return err
	}
	defer release()
	r := reader{Client: c, id: id, after: max(after, 0), send: send, feed: s.feeds.open(id), patience: quickestLook}
	defer s.feeds.close(id)
	for err = r.hand(nil); err == nil && !r.told.Status.Ended(); {
		err = r.next(ctx)
	}
	return err
}

// screen returns lines without the arguments and the results of tools.
func screen(lines []line) []line {
	lines = slices.Clone(lines) // other readers have them too
	for i, l := range lines {
		if bytes.Contains(l.json, []byte(`"kind":"tool_`)) {
			var e Event
			_ = json.Unmarshal(l.json, &e) // we wrote it
			e.Call.Arguments, e.Text = "", ""
			lines[i].json = encode(&e)
		}
	}
	return lines
}

// reader is one stream of events.
type reader struct {
	*Client
	id    string
	feed  *feed
	send  func([]line) error
	after int64
	// told is the run as the reader was last told of it.
	told     Run
	sent     time.Time
	patience time.Duration
}

// next hands over what is new, or else waits for there to be something.
func (r *reader) next(ctx context.Context) (err error) {
	n, now := r.feed.after(r.after), r.told
	// The status is read before the events: if it is not "running", they are all stored.
	if !n.here || now.Status != run.Running {
		if now, err = r.summary(ctx, r.id); err != nil {
			return err
		}
	}
	if n.here && now.Status != run.Running { // it has stopped just now, and the feed is about to say so
		return r.wait(ctx, n)
	}
	changed := now.Status != r.told.Status || now.Status != run.Running && !now.Updated.Equal(r.told.Updated)
	if !n.whole && (changed || now.Status == run.Running) { // a run that has not moved has no new events
		if n.lines, err = r.server.eventsAfter(ctx, r.id, r.after); err != nil {
			return err
		}
	}
	switch {
	case len(n.lines) > 0:
		r.after, r.patience = n.lines[len(n.lines)-1].id, quickestLook
		return r.hand(n.lines)
	case changed:
		r.told = now
		return r.hand([]line{{json: encode(&Event{At: time.Now(), Kind: RunStatus, Run: &now})}})
	case time.Since(r.sent) >= heartbeat:
		return r.hand(nil)
	}
	return r.wait(ctx, n)
}

func (r *reader) hand(lines []line) error {
	r.sent = time.Now()
	return r.send(lines)
}

func (r *reader) wait(ctx context.Context, n news) error {
	longest := heartbeat
	if !n.here {
		longest, r.patience = r.patience, min(r.patience*5/4, slowestLook)
	}
	select {
	case <-n.changed:
	case <-time.After(longest):
	case <-ctx.Done():
		return ctx.Err()
	case <-r.server.ctx.Done():
		return explain(run.ErrStopped)
	}
	return nil
}
