package inspectortest_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/serve"
)

type booking struct {
	Name   string   `json:"name"`
	Seats  int64    `json:"seats" jsonschema:"minimum=1"`
	Class  string   `json:"class" jsonschema:"enum=first,enum=second"`
	Window bool     `json:"window"`
	Stops  []string `json:"stops"`
	Weight *float64 `json:"weight,omitempty"`
}

func same[T any](value T) T { return value }

func (s *site) output(id string) string {
	report, err := s.client(boss).Report(s.t.Context(), id)
	require.NoError(s.t, err)
	return string(report.Output)
}

func TestTheFormFollowsTheSchema(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.serve(
		serve.PipelineAs(s.compile("book", single(pass[booking])), same, same),
		serve.PipelineAs(s.compile("echo", single(pass[string])), same, same),
	)
	p := s.open(asBoss)
	p.tolerated = []string{"422"}
	p.click(".welcome button", "book")
	p.fill("name", `Ada "L"`)
	p.fill("seats", "0")
	p.fill("class", "sec")
	p.click("label", "window")
	p.fill("stops", `["Oslo"]`)
	p.fill("weight", ".5")
	p.click("dialog button", "Start")
	p.see("dialog [role=alert]", "seats")
	p.fill("seats", "9007199254740993"+kb.Enter)
	p.status("completed")
	require.Equal(t, `{"name":"Ada \"L\"","seats":9007199254740993,"class":"second","window":true,"stops":["Oslo"],"weight":0.5}`, s.output(s.runs()[0].ID))

	p.click("button", "New run")
	p.fill("Pipeline", "e")
	p.fill("Input", "42")
	p.click("dialog button", "Start")
	p.see("h1", "echo")
	p.status("completed")
	require.Equal(t, `"42"`, s.output(s.runs()[0].ID))
}

func TestAStartThatIsSentAgainStartsOneRun(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	p := s.open(asBoss)
	p.tolerated = []string{"502"}
	p.click("button", "New run")
	p.fill("ask", "Hello")
	s.loseAnswers.Store(true)
	p.click("dialog button", "Start")
	p.see("dialog [role=alert]", "502")
	require.Len(t, s.runs(), 1)

	s.loseAnswers.Store(false)
	p.click("dialog button", "Start")
	p.status("completed")
	require.Len(t, s.runs(), 1)
}

func TestQuestionsAreAnswered(t *testing.T) {
	t.Parallel()
	type seat struct {
		Class string `json:"class" jsonschema:"enum=first,enum=second"`
		Row   int    `json:"row"`
	}
	s := newSite(t)
	id := s.serve(serve.Pipeline(s.compile("ask", single(func(ctx context.Context, _ string) (string, error) {
		name, err := harness.Ask[string](ctx, "Who travels?", 0)
		if err != nil {
			return "", err
		}
		place, err := harness.Ask[seat](ctx, "Where?", 0)
		if err != nil {
			return "", err
		}
		if _, err = harness.Ask[int](ctx, "How old?", 0); !errors.Is(err, harness.ErrUnanswered) {
			return "", err
		}
		sure, err := harness.Ask[bool](ctx, "Sure?", 0)
		all, _ := json.Marshal([]any{name, place, sure})
		return string(all), err
	})))).start("quinn", `""`)

	p := s.open("#token=quinn")
	p.fill("Answer", "Ada")
	p.click(".pause button", "Answer")
	p.fill("class", "f")
	p.fill("row", "7"+kb.Enter)
	p.see(".pause", "How old?")
	p.click(".pause button", "Decline")
	p.see(".pause", "Sure?")
	require.Empty(t, p.texts(".pause button"), "yes or no is an approval")

	p = s.open(asBoss)
	p.click(".pause button", "Yes")
	p.status("completed")
	require.JSONEq(t, `"[\"Ada\",{\"class\":\"first\",\"row\":7},true]"`, s.output(id))
	p.outline("work")
}
