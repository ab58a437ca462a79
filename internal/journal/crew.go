package journal

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/run"
)

// How often an owner looks for what its parts have recorded: often while they move, and less and
// less while they do not.
const (
	quickestPoll = 20 * time.Millisecond
	slowestPoll  = 200 * time.Millisecond
	// promptPoll is the slowest while a worker may be waiting for its next item.
	promptPoll = 40 * time.Millisecond
)

// crew follows the parts that an owner has out. They share one reading of the journal's end, so
// that the work of following does not grow with their number.
type crew struct {
	reading sync.Mutex // one poll at a time
	after   int64      // the position up to which the journal has been read

	mu        sync.Mutex
	byKey     map[string]*absentee
	byID      map[string]*absentee
	following bool
	watched   bool // some part relays its events
	prompt    bool // the latest part is likely to be followed by another
}

// absentee is a part that is out.
type absentee struct {
	id, key string
	scope   *engine.Scope
	// entries are those that it has recorded. They are the crew's until it is removed.
	entries  []run.Entry
	returned chan struct{}
}

func (c *crew) add(j *Journal, id, key string, scope *engine.Scope, more bool) *absentee {
	a := &absentee{id: id, key: key, scope: scope, returned: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watched, c.prompt = c.watched || scope.Streamed(), more; c.byKey == nil {
		c.byKey, c.byID = map[string]*absentee{}, map[string]*absentee{}
	}
	if c.byKey[key], c.byID[id] = a, a; !c.following {
		c.following = true
		go c.follow(j)
	}
	return a
}

func (c *crew) remove(a *absentee) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byKey, a.key)
	delete(c.byID, a.id)
}

func (c *crew) follow(j *Journal) {
	for pause := quickestPoll; ; {
		time.Sleep(pause)
		c.mu.Lock()
		out := len(c.byKey)
		c.following = out > 0
		if pause = min(pause*3/2, slowestPoll); c.prompt {
			pause = min(pause, promptPoll)
		}
		c.mu.Unlock()
		if out == 0 {
			return
		}
		moved, err := c.read(context.Background(), j)
		if err != nil {
			j.lost(err)
		} else if moved {
			pause = quickestPoll
		}
	}
}

// read returns once each part has all that it has recorded.
func (c *crew) read(ctx context.Context, j *Journal) (moved bool, err error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	entries, err := j.Store.Entries(ctx, j.RunID, c.after)
	if err != nil {
		return false, err
	}
	// A part stores its last events before it returns, so they are read after that.
	c.mu.Lock()
	watched := c.watched
	c.mu.Unlock()
	if watched {
		if err := j.takeEvents(ctx, partEventSpace, c.relay); err != nil {
			return false, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range entries {
		c.after = e.Position
		if a := c.around(e.Parent + "/" + e.Key); a != nil {
			if a.entries = append(a.entries, e); e.Kind == KindReturned {
				close(a.returned)
			}
		}
	}
	return len(entries) > 0, nil
}

func (c *crew) relay(id string, e run.Event) {
	c.mu.Lock()
	a := c.byID[id]
	c.mu.Unlock()
	if a != nil {
		a.scope.Relay(e)
	}
}

// around returns the part that has the slot with this key, or nil.
func (c *crew) around(key string) *absentee {
	for ; key != ""; key = key[:strings.LastIndexByte(key, '/')] {
		if a := c.byKey[key]; a != nil {
			return a
		}
	}
	return nil
}
