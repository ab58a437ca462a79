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
	// omitted counts the work that has been left out, by the path around it.
	omitted map[string]map[likeness]int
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

// likeness is what the passes of one piece of work have in common.
type likeness struct{ name, arguments string }

func newEchoes() *echoes {
	return &echoes{map[place]*pendingEvent{}, map[string]map[likeness]int{}, map[string]bool{}, map[string]bool{}}
}

// drops reports whether e is an echo. If that ends some work, it drops the start too.
func (all *echoes) drops(e *pendingEvent) (echo bool) {
	at, like, around := place{e.Path, e.Call}, likeness{e.Name, e.Call.Arguments}, strings.TrimSuffix(e.Path, "/"+e.Name)
	switch e.Kind {
	case run.NodeStarted, run.ItemStarted, run.ToolStarted, run.AgentStarted:
		all.starts[at], e.Omitted = e, all.omitted[around][like]
		delete(all.omitted[around], like)
		delete(all.omitted, e.Path)
		delete(all.echoing, e.Path)
		return false
	case run.NodeFinished, run.ItemFinished, run.ToolFinished, run.AgentFinished:
		start := all.starts[at]
		delete(all.starts, at)
		// An agent has done nothing new if its last answer is from the journal.
		replayed := e.Replayed || e.Kind == run.AgentFinished && e.Error == "" && all.echoing[e.Path]
		if echo = replayed && start != nil; echo {
			if start.dropped = true; all.omitted[around] == nil {
				all.omitted[around] = map[likeness]int{}
			}
			all.omitted[around][like] += start.Omitted + 1
		}
	case run.PipelineStarted, run.Retrying:
		delete(all.omitted, e.Path)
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
		delete(all.echoing, around)
	}
	return echo
}
