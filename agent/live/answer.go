package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// answer has the agent write while its words are spoken. The agent never waits for
// speech, which under a budget may be waiting for the agent.
func (t *turn) answer(ctx context.Context, task agent.Task) (res agent.Result, err error) {
	writing, stop := context.WithCancel(ctx)
	defer stop()
	w := &writer{turn: t, script: newQueue[Event](), started: map[string]bool{}}
	var speaking sync.WaitGroup
	var unspoken error
	speaking.Go(func() { unspoken = t.speak(ctx, w.script, stop) })
	func() {
		defer speaking.Wait()
		defer w.script.close()
		for e, failed := range t.Agent.Stream(context.WithValue(writing, writerKey{}, w), task) {
			if w.note(&e); e.Kind == run.Done {
				res, _ = agent.ResultOf(e)
				err = failed
			}
		}
		if err == nil { // half a sentence of an answer that broke off is not spoken
			w.finish(&res)
		} else if cause, ok := errors.AsType[*model.Error](err); writing.Err() == nil && (!ok || !cause.Retryable) {
			t.refused = w.text.Len()+w.transcript.Len() == 0
		}
	}()
	return res, cmp.Or(unspoken, err)
}

// writer turns the events of an agent into those of a turn, without the Speaker's sound.
type writer struct {
	*turn
	script    *queue[Event]
	path      string // of the agent, whose delegates are not heard
	sentences splitter
	// text and transcript are what the model has written and spoken since the last tool call.
	text, transcript strings.Builder
	// started has the calls that the script holds no result of. It needs the session's lock.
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
		if w.text.WriteString(e.Text); w.ownVoice == nil {
			w.say(w.sentences.add(e.Text)...)
		}
	case e.Kind == run.MediaDelta && e.Path == w.path:
		w.show(e.Media)
	case e.Kind == run.ToolStarted && own:
		// The caller is told of its own tool only once policy has let the call through.
		if w.endReply(); !w.isCallers(e.Name) {
			w.start(e.Call, false)
		}
	case e.Kind == run.ToolFinished && (own || e.Path == w.path): // the latter if it never ran
		w.endReply()
		w.mu.Lock()
		defer w.mu.Unlock()
		if id := w.callID(e.Call.ID); w.started[id] {
			delete(w.started, id)
			w.script.add(Event{Kind: ToolFinished, Part: model.ToolResult{CallID: id, Name: e.Name, Text: e.Text, Status: e.Status}})
		}
	}
}

func (w *writer) start(call model.ToolCall, yours bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	call.ID = w.callID(call.ID)
	w.started[call.ID] = true
	w.script.add(Event{Kind: ToolStarted, Part: call, Yours: yours})
}

func (w *writer) say(sentences ...string) {
	for _, sentence := range sentences {
		w.script.add(Event{Kind: Segment, Part: model.Text{Text: sentence}})
	}
}

// show passes on the model's own media. Its sound comes in pieces, each after its words.
func (w *writer) show(media model.Part) {
	w.say(w.sentences.rest()...)
	if sound, ok := media.(model.Audio); ok {
		if sound.Transcript != "" {
			w.transcript.WriteString(sound.Transcript)
			w.say(sound.Transcript)
		}
		if media = (model.Audio{Media: sound.Media}); len(sound.Data) == 0 {
			return
		}
	}
	w.script.add(Event{Kind: Segment, Part: media})
}

// endReply says what is left of one message of the model's.
func (w *writer) endReply() {
	if w.ownVoice != nil {
		w.say(w.sentences.add(besides(w.transcript.String(), w.text.String()))...)
	}
	w.say(w.sentences.rest()...)
	w.text.Reset()
	w.transcript.Reset()
}

// besides returns what a model wrote beside its speech, unless that only repeats it.
func besides(transcript, text string) string {
	if text == transcript {
		return ""
	}
	return text
}

// finish adds what is left of an answer that is whole.
func (w *writer) finish(res *agent.Result) {
	w.endReply()
	last := len(res.Messages) - 1
	if res.Messages[last].Role != model.RoleTool {
		return
	}
	// A tool had the last word. Its media follows the model's, which has been shown.
	for res.Messages[last].Role == model.RoleTool {
		last--
	}
	w.say(slices.Concat(w.sentences.add(res.Output), w.sentences.rest())...)
	for _, part := range res.Media[len(res.Messages[last].Media()):] {
		w.script.add(Event{Kind: Segment, Part: part})
	}
}
