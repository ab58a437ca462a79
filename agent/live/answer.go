package live

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// answer has the agent write while its words are spoken. The agent never waits for
// speech, which under a budget may be waiting for the agent.
func (t *turn) answer(ctx context.Context, task agent.Task) (res agent.Result, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := &writer{turn: t, script: newQueue[Event](), started: map[string]bool{}}
	var speaking sync.WaitGroup
	var unspoken error
	speaking.Go(func() {
		if unspoken = t.speak(ctx, w.script); unspoken != nil {
			cancel()
		}
	})
	func() {
		defer w.script.close()
		for e, failed := range t.Agent.Stream(context.WithValue(ctx, writerKey{}, w), task) {
			if w.note(&e); e.Kind == run.Done {
				res, _ = agent.ResultOf(e)
				err = failed
			}
		}
		w.finish(&res, err)
	}()
	speaking.Wait()
	return res, cmp.Or(unspoken, err)
}

// writer turns the events of an agent into those of a turn, without the sound.
type writer struct {
	*turn
	script    *queue[Event]
	path      string // of the agent, whose delegates are not heard
	sentences splitter
	// reply is the text since the last tool call.
	reply   strings.Builder
	started map[string]bool
}

type writerKey struct{}

func (w *writer) note(e *run.Event) {
	if w.path == "" && e.Kind == run.AgentStarted {
		w.path = e.Path
	}
	own := e.Path == w.path+"/"+e.Name
	switch {
	case e.Kind == run.TextDelta && e.Path == w.path:
		w.reply.WriteString(e.Text)
		w.say(w.sentences.add(e.Text)...)
	case e.Kind == run.ToolStarted && own:
		w.say(w.sentences.rest()...)
		w.reply.Reset()
		e.Call.ID = w.callID(e.Call.ID)
		if w.started[e.Call.ID] = true; !w.isCallers(e.Name) {
			w.script.add(Event{Kind: ToolStarted, Part: e.Call})
		}
	case e.Kind == run.ToolFinished && own && w.started[w.callID(e.Call.ID)]:
		result := model.ToolResult{CallID: w.callID(e.Call.ID), Name: e.Name, Text: e.Text, Status: e.Status}
		delete(w.started, result.CallID)
		w.script.add(Event{Kind: ToolFinished, Part: result})
	}
}

func (w *writer) say(sentences ...string) {
	for _, sentence := range sentences {
		w.script.add(Event{Kind: Segment, Part: model.Text{Text: sentence}})
	}
}

// finish adds what is left. Half a sentence of an answer that broke off is not spoken.
func (w *writer) finish(res *agent.Result, err error) {
	if err != nil {
		return
	}
	if w.reply.Len() == 0 { // a tool had the last word
		w.say(w.sentences.add(res.Output)...)
	}
	w.say(w.sentences.rest()...)
	for _, part := range res.Media {
		w.script.add(Event{Kind: Segment, Part: part})
	}
}
