package serve

import (
	"strings"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// echoes finds the events with which a replay shows again what is stored already. With them, readers
// would get a model's text twice, and a run's events would grow with the square of its pauses.
type echoes struct {
	// starts are the pending events that began some work. Only its end tells whether that was a replay.
	starts map[place]*pendingEvent
	// echoing has the paths whose latest event was an echo.
	echoing map[string]bool
	// withdrawn has the paths at which a draft has been taken back, perhaps not for the first time.
	// The next must then be shown again too.
	withdrawn map[string]bool
}

// place tells apart the work that goes on at one time.
type place struct {
	path string
	call model.ToolCall
}

func newEchoes() *echoes {
	return &echoes{map[place]*pendingEvent{}, map[string]bool{}, map[string]bool{}}
}

// drops reports whether e is an echo. If that ends some work, it drops the start too.
func (all *echoes) drops(e *pendingEvent) (echo bool) {
	at := place{e.Path, e.Call}
	switch e.Kind {
	case run.NodeStarted, run.ItemStarted, run.ToolStarted, run.AgentStarted:
		all.starts[at] = e
		delete(all.echoing, e.Path)
		return false
	case run.NodeFinished, run.ItemFinished, run.ToolFinished, run.AgentFinished:
		start := all.starts[at]
		delete(all.starts, at)
		// An agent has done nothing new if its last answer is from the journal.
		replayed := e.Replayed || e.Kind == run.AgentFinished && e.Error == "" && all.echoing[e.Path]
		if echo = replayed && start != nil; echo {
			start.dropped = true
		}
	case run.TextDelta, run.ReasoningDelta, run.MediaDelta:
		echo = e.Replayed && !all.withdrawn[e.Path]
	case run.Routed:
		echo = all.echoing[e.Path]
	case run.DraftWithdrawn:
		all.withdrawn[e.Path] = true
	default:
	}
	if echo {
		all.echoing[e.Path] = true
	} else {
		delete(all.echoing, e.Path)
		delete(all.echoing, strings.TrimSuffix(e.Path, "/"+e.Name)) // an agent whose tool has worked
	}
	return echo
}
