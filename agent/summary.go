package agent

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
)

const (
	// minPiece is the fewest bytes of a transcript that are worth a call.
	minPiece                         = 512
	minSummaryWords, maxSummaryWords = 50, 1000
)

// summarize returns the summary so far with these messages worked in. They go as
// text, since providers refuse tool calls without their tools, and in as many
// pieces as the room calls for.
func (j *job) summarize(messages []model.Message, room int) (summary string, err error) {
	// As an agent of its own, its streamed text can be told from the answer.
	scope, err := engine.Begin(j.scope, engine.Agent, j.name+":summary", engine.Options{})
	if err != nil {
		return "", err
	}
	defer func() { scope.End(err) }()
	defer engine.Recover(&err)

	lines := make([]string, len(messages))
	for i, m := range messages {
		lines[i] = j.prompts.Transcript(m)
	}
	summary, rest := j.compactor.summary, strings.ToValidUTF8(paragraphs(lines...), "\ufffd")
	words := min(max(room/16, minSummaryWords), maxSummaryWords)
	for piece := max(room*bytesPerToken*3/4, minPiece); rest != ""; {
		n := min(piece, len(rest))
		for n < len(rest) && !utf8.RuneStart(rest[n]) {
			n++
		}
		resp, err := harness.Complete(scope, j.chat, &model.Request{
			Model: j.req.Model, Routing: j.req.Routing, SessionID: j.req.SessionID,
			Fallbacks: j.req.Fallbacks, User: j.req.User,
			Messages: []model.Message{model.User(j.prompts.Summarize(summary, rest[:n], words))},
		})
		switch text := strings.TrimSpace(resp.Message.Text()); {
		case errors.Is(err, model.ErrContextLength) && n/2 >= minPiece:
			piece = n / 2
		case err != nil:
			return "", fmt.Errorf("summary: %w", err)
		case resp.FinishReason.CutShort() || resp.Refusal != "" || text == "":
			return "", fmt.Errorf("summary: %w", &IncompleteError{resp.FinishReason, resp.Refusal, text})
		default:
			summary, rest = text, rest[n:]
		}
	}
	return summary, nil
}

// transcript is the default of [Prompts.Transcript].
func transcript(m model.Message) string {
	var lines []string
	for _, part := range m.Parts {
		switch p := part.(type) {
		case model.Text:
			lines = append(lines, label(string(m.Role)+": ", p.Text))
		case model.ToolCall:
			lines = append(lines, fmt.Sprintf("%s calls %s: %s", m.Role, p.Name, p.Arguments))
		case model.ToolResult:
			lines = append(lines, fmt.Sprintf("result of %s: %s", p.Name, p.Text))
		case model.Audio:
			lines = append(lines, cmp.Or(label(string(m.Role)+": ", p.Transcript), string(m.Role)+" attaches a file"))
		case model.Image, model.File, model.Video:
			lines = append(lines, string(m.Role)+" attaches a file")
		}
	}
	return paragraphs(lines...)
}
