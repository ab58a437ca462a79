// Package progress shows how a run is getting on: as a live display on a terminal, or as
// plain lines.
package progress

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/cmd/agentmesh/internal/advice"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// ApprovalSuffix names the vertex at which a node waits for its approval.
const ApprovalSuffix = " (approval)"

const leftOutDetail = "left out by a condition"

type state int

// The states of a node, in the order in which they get a place on a full screen.
const (
	running state = iota
	failed
	paused
	stopped
	done
	skipped
	waiting
)

func (s state) String() string {
	return [...]string{"running", "failed", "paused", "stopped", "done", "skipped", "waiting"}[s]
}

// row is a node of the outermost workflow, with all that goes on within it.
type row struct {
	name         string
	state        state
	detail       string
	items, count int // of a map
	usage        model.Usage
	began, ended time.Time
	// replayed says that the node had ended before the run was resumed.
	replayed bool
}

// Board is the state of a run, as its events tell it.
type Board struct {
	name  string
	rows  []*row
	named map[string]*row
	usage model.Usage
	// Stopping, if set, reports whether the run has been told to stop.
	Stopping func() bool
}

// NewBoard returns the board of a workflow with these nodes, whose run has spent so much before.
func NewBoard(name string, nodes []string, spent model.Usage) *Board {
	b := &Board{name: name, named: map[string]*row{}, usage: spent}
	for _, node := range nodes {
		b.add(node)
	}
	return b
}

// Earlier marks a node as having ended before the run was resumed.
func (b *Board) Earlier(node string, leftOut bool) {
	r := b.named[node]
	if r == nil {
		return
	}
	if r.state, r.detail, r.replayed = done, "finished earlier", true; leftOut {
		r.state, r.detail = skipped, leftOutDetail
	}
}

func (b *Board) add(name string) {
	r := &row{name: name, state: waiting}
	b.rows, b.named[name] = append(b.rows, r), r
}

// find returns the row of an event, or nil, and the event's path below that.
func (b *Board) find(e *run.Event) (_ *row, below string) {
	path, within := strings.CutPrefix(e.Path, b.name+"/")
	if !within {
		return nil, ""
	}
	name, below, _ := strings.Cut(path, "/")
	// An approval is its node's only while it holds that up.
	if node, isApproval := strings.CutSuffix(name, ApprovalSuffix); isApproval && e.Kind == run.NodeFinished && e.Err != nil {
		name = node
	}
	if b.named[name] == nil && e.Kind == run.NodeStarted && !isPlumbing(name) { // a recovery node
		b.add(name)
	}
	return b.named[name], below
}

// isPlumbing reports whether a vertex is one such as "draft (loop)". No node can be named so.
func isPlumbing(name string) bool { return strings.HasSuffix(name, ")") }

// apply takes in an event, and returns a line about it if it is worth one.
func (b *Board) apply(e *run.Event, now time.Time) (news string) {
	r, below := b.find(e)
	if e.Kind == run.ModelCalled || e.Kind == run.CostSettled {
		if b.usage = b.usage.Add(e.Usage); r != nil {
			r.usage = r.usage.Add(e.Usage)
		}
	}
	if r == nil || e.Kind == run.Routed {
		return ""
	}
	if below == "" && (e.Kind == run.NodeStarted || e.Kind == run.NodeSkipped || e.Kind == run.NodeFinished) {
		news = r.move(e, now, b.Stopping != nil && b.Stopping())
	} else {
		if r.replayed { // it has work to do after all, in a later pass of a loop
			*r = row{name: r.name, state: running, began: now}
		}
		news = r.work(e, below)
	}
	if e.Err != nil {
		r.detail, news = advice.ForFile(r.detail), advice.ForFile(news)
	}
	if news == "" {
		return ""
	}
	return r.name + ": " + news
}

// move changes the state of the node.
func (r *row) move(e *run.Event, now time.Time, stopping bool) (news string) {
	r.ended = now
	switch {
	case r.replayed && e.Err == nil:
		return ""
	case e.Kind == run.NodeStarted:
		*r = row{name: r.name, state: running, usage: r.usage, began: now}
		return "started"
	case e.Kind == run.NodeSkipped && e.Err == nil:
		r.state, r.detail = skipped, leftOutDetail
	case e.Kind == run.NodeSkipped:
		r.state, r.detail = skipped, "a node before it failed"
	case r.state == skipped:
		return ""
	case e.Err == nil:
		if r.state, r.detail = done, ""; e.Usage.ModelCalls > 0 {
			return "done, " + e.Usage.String()
		}
	case errors.Is(e.Err, run.ErrPaused):
		r.state, r.detail = paused, "waits for a person"
	case stopping || cutShort(e.Err):
		r.state, r.detail = stopped, ""
	default:
		r.state, r.detail = failed, e.Err.Error()
	}
	if r.detail == "" {
		return r.state.String()
	}
	return r.state.String() + ", " + r.detail
}

// cutShort reports whether work ended through no fault of its own.
func cutShort(err error) bool {
	return errors.Is(err, run.ErrSuspended) || errors.Is(err, context.Canceled)
}

// work notes what goes on within the node.
func (r *row) work(e *run.Event, below string) (news string) {
	ownItem := !strings.Contains(below, "/")
	switch e.Kind {
	case run.AgentStarted, run.NodeStarted:
		if !isPlumbing(e.Name) {
			r.detail = e.Name
		}
	case run.ReasoningDelta:
		r.detail = e.Agent + " is thinking"
	case run.TextDelta:
		r.detail = e.Agent + " is writing"
	case run.ToolStarted:
		news = "calls " + e.Call.Name
	case run.ToolFinished:
		if e.Err != nil && !cutShort(e.Err) {
			news = fmt.Sprintf("%s failed: %v", e.Call.Name, e.Err)
		}
	case run.DraftWithdrawn:
		news = fmt.Sprintf("%s rejected an answer: %s", e.Name, e.Text)
	case run.Retrying:
		news = fmt.Sprintf("tries again in %v after: %v", e.Delay.Round(time.Millisecond), e.Err)
	case run.UndoFinished:
		if news = "undone"; e.Err != nil {
			news = fmt.Sprintf("its undo failed: %v", e.Err)
		}
	case run.ItemStarted:
		if ownItem {
			r.count = e.Count
		}
	case run.ItemFinished:
		if !ownItem || e.Err != nil || r.count == 0 {
			break
		}
		// A line for each tenth, however long the list.
		if r.items++; r.items*10/r.count > (r.items-1)*10/r.count {
			return fmt.Sprintf("%d of %d items", r.items, r.count)
		}
	}
	if news != "" {
		r.detail = news
	}
	return news
}
