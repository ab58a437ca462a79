package a2a

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/tool"
)

// message is data only to start a task with an agent that takes nothing else. A reply is always
// text, so that a model can answer a question but cannot make a decision.
func (r request) message(id string, asData bool) *sdk.Message {
	m := &sdk.Message{ID: id, Role: sdk.MessageRoleUser, Parts: sdk.ContentParts{sdk.NewTextPart(r.Task)}}
	if r.ReplyTo != "" {
		task, _, _ := strings.CutLast(r.ReplyTo, "#")
		m.TaskID = sdk.TaskID(cmp.Or(task, r.ReplyTo))
	} else if asData && json.Valid([]byte(r.Task)) && !isRounded(parse(r.Task)) {
		m.Parts[0] = sdk.NewDataPart(json.RawMessage(r.Task))
	}
	return m
}

func parse(text string) (value any) {
	_ = json.Unmarshal([]byte(text), &value) // it is valid
	return value
}

// replyTo names a task and the question that it asks.
func replyTo(id sdk.TaskID, status sdk.TaskStatus) string {
	asked := cmp.Or(status.Timestamp, &time.Time{}).UnixMilli()
	sum := sha256.Sum256(fmt.Append(nil, cmp.Or(status.Message, &sdk.Message{}).ID, " ", asked))
	return fmt.Sprintf("%s#%x", id, sum[:4])
}

func hasEnded(answer sdk.Event) bool {
	t, isTask := answer.(*sdk.Task)
	return isTask && t.Status.State.Terminal()
}

// resultOf returns what the model reads of an answer. Its metadata, and so any cost that it claims, is left out.
func resultOf(answer sdk.Event) (tool.Result, error) {
	t, isTask := answer.(*sdk.Task)
	if !isTask {
		m, _ := answer.(*sdk.Message)
		return read(partsOf(m)), nil
	}
	var made sdk.ContentParts
	for _, artifact := range t.Artifacts {
		if artifact != nil && len(artifact.Parts) > 0 {
			made = append(append(made, artifact.Parts...), nil)
		}
	}
	said := partsOf(t.Status.Message)
	if n := len(t.History); said == nil && n > 0 && t.History[n-1] != nil && t.History[n-1].Role == sdk.MessageRoleAgent {
		said = t.History[n-1].Parts
	}
	switch t.Status.State {
	case sdk.TaskStateCompleted:
		if len(made) == 0 {
			made = said
		}
		return read(made), nil
	case sdk.TaskStateInputRequired:
		result := read(slices.Concat(made, said))
		text, err := stdjson.Marshal(map[string]string{"input_required": result.Text, "reply_to": replyTo(t.ID, t.Status)})
		result.Text = string(text)
		return result, err
	}
	outcome := map[sdk.TaskState]string{
		sdk.TaskStateFailed: "has failed", sdk.TaskStateRejected: "was rejected",
		sdk.TaskStateCanceled: "was cancelled", sdk.TaskStateAuthRequired: "needs further credentials",
	}[t.Status.State]
	return tool.Result{}, fmt.Errorf("the task %s: %s", outcome, cmp.Or(read(said).Text, "no reason is given"))
}

func partsOf(m *sdk.Message) sdk.ContentParts { return cmp.Or(m, &sdk.Message{}).Parts }

// read joins text as it comes, since a stream leaves a part for each piece. Anything else gets a
// line of its own, as does what follows a nil. A URL stays text, so that neither we nor a model's
// provider fetch it.
func read(parts sdk.ContentParts) (result tool.Result) {
	var text strings.Builder
	apart := false
	add := func(piece string, alone bool) {
		if text.Len() > 0 && (apart || alone) {
			text.WriteByte('\n')
		}
		text.WriteString(piece)
		apart = alone
	}
	for _, part := range parts {
		switch content := cmp.Or(part, &sdk.Part{}).Content.(type) {
		case nil:
			apart = true
		case sdk.Text:
			add(string(content), false)
		case sdk.URL:
			add(string(content), true)
		case sdk.Data:
			encoded, _ := stdjson.Marshal(content.Value) // it came from JSON
			add(string(encoded), true)
		case sdk.Raw:
			if media, line := remote.File(part.Filename, part.MediaType, content); media != nil {
				result.Media = append(result.Media, media)
			} else if line != "" {
				add(line, true)
			}
		}
	}
	result.Text = text.String()
	return result
}
