package a2a

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/serve"
)

const howToDecide = `send one data part such as {"pause": "%s", "approved": true}`

// describe says what a task waits for.
func describe(pauses []serve.Pause) string {
	paragraphs := make([]string, len(pauses))
	for i, p := range pauses {
		switch paragraphs[i] = p.Question; p.Kind {
		case harness.PauseApproval:
			paragraphs[i] = fmt.Sprintf("A call of %s needs approval. %s", p.Tool, p.Arguments)
		case harness.PauseUnknown:
			paragraphs[i] = fmt.Sprintf("A call of %s was cut off, and may have taken effect. %s", p.Tool, p.Arguments)
		}
		paragraphs[i] = strings.TrimSpace(paragraphs[i]) // not every caller sees the arguments
	}
	return strings.Join(paragraphs, "\n\n")
}

// answer decides a pause with a message. The pause is noted under the message's id first, so
// that the message, if it comes again, cannot answer the next one too.
func (a *service) answer(ctx context.Context, m *sdk.Message, said content) error {
	t, err := a.find(ctx, m.TaskID)
	if err != nil {
		return err
	}
	if m.ContextID != "" && m.ContextID != t.contextID {
		return refuse(sdk.ErrInvalidParams, "the task is in another context")
	}
	c := clientOf(ctx)
	note := fmt.Sprintf("a2a/answer %q %q", c.Caller().Subject, m.ID)
	earlier, err := c.Note(ctx, t.ID, note, "")
	if err != nil || earlier != "" && !t.waitsFor(earlier) {
		return err
	}
	if len(t.Pauses) == 0 {
		return refuse(sdk.ErrUnsupportedOperation, "the task is %s, and waits for no input; a message with no taskId starts another", t.Status)
	}
	pause, decision, err := t.decisionOf(said)
	if err != nil {
		return err
	}
	if first, err := c.Note(ctx, t.ID, note, pause); err != nil {
		return err
	} else if first != pause {
		return refuse(sdk.ErrInvalidParams, "the messageId has been used for another pause")
	}
	_, err = c.Decide(ctx, pause, decision)
	return err
}

func (t *task) waitsFor(pause string) bool {
	return slices.ContainsFunc(t.Pauses, func(p serve.Pause) bool { return p.ID == pause })
}

// decisionOf takes an approval only from data that names its pause. Any other message can at
// most answer a question.
func (t *task) decisionOf(said content) (pause string, _ serve.Decision, err error) {
	if len(said.data) == 1 {
		if fields, _ := said.data[0].(map[string]any); fields["pause"] != nil {
			var d struct {
				Pause string `json:"pause"`
				serve.Decision
			}
			if err := decode(fields, &d); err != nil {
				return "", d.Decision, refuse(sdk.ErrInvalidParams, "the decision cannot be read: %.500v", err)
			} else if !t.waitsFor(d.Pause) {
				return "", d.Decision, refuse(sdk.ErrInvalidParams, "the task waits for no pause %.100q", d.Pause)
			}
			return d.Pause, d.Decision, nil
		}
	}
	var d serve.Decision
	p := t.Pauses[0]
	if len(t.Pauses) > 1 {
		return "", d, refuse(sdk.ErrInvalidParams, "the task has %d pauses; to name one, "+howToDecide, len(t.Pauses), p.ID)
	}
	noApproval := refuse(sdk.ErrInvalidParams, "this is an approval, which only a decision gives; "+howToDecide, p.ID)
	if p.Kind != harness.PauseQuestion || p.YesNo {
		return "", d, noApproval
	}
	d.Answer, err = shapeOf(p.Schema).valueOf(said)
	if strings.TrimSpace(string(d.Answer)) == "true" { // to a question that takes more than yes or no
		err = noApproval
	}
	return p.ID, d, err
}
