package agent_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

var factPattern = regexp.MustCompile(`fact\d+;`)

// reader is a model with a context of so many bytes. It calls "read" in pairs for some
// rounds, and then answers. Its answers and summaries are the facts that it was sent.
type reader struct {
	t                             *testing.T
	capacity, rounds              int
	answered, summarized, refused int
	last                          []model.Message
}

func (r *reader) Complete(_ context.Context, req model.Request) (model.Response, error) {
	requirePaired(r.t, req.Messages)
	sent := strings.Join(texts(req.Messages), "")
	if len(sent) > r.capacity {
		r.refused++
		return model.Response{}, &model.Error{Kind: model.ErrContextLength}
	}
	resp := model.Response{Message: say(strings.Join(factPattern.FindAllString(sent, -1), "")), Usage: model.Usage{Cost: model.MustUSD("0.01")}}
	if strings.HasPrefix(sent, "Summarise") {
		r.summarized++
		resp.Message = say("Facts: " + resp.Message.Text())
		return resp, nil
	}
	r.last = req.Messages
	if r.answered++; r.answered <= r.rounds {
		resp.Message = call("read", "read")
	} else if r.rounds == 0 {
		resp.Message = say("Noted.")
	}
	return resp, nil
}

func requirePaired(t *testing.T, messages []model.Message) {
	t.Helper()
	var open []model.ToolCall
	for _, m := range messages {
		if m.Role != model.RoleTool {
			require.Empty(t, open)
			open = m.ToolCalls()
			continue
		}
		require.NotEmpty(t, open)
		require.Equal(t, open[0].ID, m.Parts[0].(model.ToolResult).CallID)
		open = open[1:]
	}
	require.Empty(t, open)
}

func page(n, size int) string { return fmt.Sprintf("fact%d;%s", n, strings.Repeat("é", size/2)) }

func facts(first, last int) (all string) {
	for n := first; n <= last; n++ {
		all += page(n, 0)
	}
	return all
}

func reads(size int, compact agent.Compaction) agent.Config {
	n := 0
	return agent.Config{Name: "r", Instructions: "Read.", Model: "a/b", Compact: compact, Tools: []tool.Tool{
		does("read", func(context.Context) (string, error) { n++; return page(n, size), nil }),
	}}
}

func TestLongTaskStaysWithinTheContext(t *testing.T) {
	listed := catalog.NewContext(t.Context(), catalog.Static(catalog.Model{ID: "a/b", ContextLength: 4000}))
	for name, c := range map[string]struct {
		ctx     context.Context
		limit   int
		refused bool
	}{"given": {t.Context(), 4000, false}, "listed": {listed, 0, false}, "unknown": {t.Context(), 0, true}, "wrong": {t.Context(), 1e6, true}} {
		t.Run(name, func(t *testing.T) {
			chat := &reader{t: t, capacity: 12000, rounds: 20}
			res, err := build(t, chat, reads(600, agent.Trim(c.limit))).Run(c.ctx, work)
			require.NoError(t, err)
			require.Equal(t, c.refused, chat.refused == 1)
			require.Equal(t, []string{"Read.", "Work."}, texts(chat.last[:2]))
			require.Equal(t, facts(41-(len(chat.last)-2)/3*2, 40), res.Output)
			require.Len(t, res.Messages, 62)
			require.Zero(t, chat.summarized)

			chat = &reader{t: t, capacity: 12000, rounds: 20}
			res, err = build(t, chat, reads(600, agent.Summarize(c.limit))).Run(c.ctx, work)
			require.NoError(t, err)
			require.Equal(t, facts(1, 40), res.Output)
			require.Equal(t, "Work.", chat.last[2].Text())
			require.Less(t, chat.summarized, 10)
			require.Equal(t, chat.summarized, res.Bill.ByAgent()["r:summary"].ModelCalls)
			require.Equal(t, model.MustUSD(fmt.Sprint(21+chat.summarized, "e-2")), res.Usage.Cost)
		})
	}
}

func TestResultLargerThanTheContext(t *testing.T) {
	for _, compact := range []agent.Compaction{{}, agent.Trim(4000)} {
		chat := &reader{t: t, capacity: 12000, rounds: 1}
		_, err := build(t, chat, reads(20000, compact)).Run(t.Context(), work)
		require.ErrorIs(t, err, model.ErrContextLength)
		require.Equal(t, 1, chat.refused)
	}
	for _, limit := range []int{4000, 0} {
		res, err := build(t, &reader{t: t, capacity: 12000, rounds: 1}, reads(20000, agent.Summarize(limit))).Run(t.Context(), work)
		require.NoError(t, err)
		require.Equal(t, facts(1, 2), res.Output)
	}
}

func TestSummaryIsBoundByTheBudget(t *testing.T) {
	chat := &reader{t: t, capacity: 12000, rounds: 1}
	ctx := harness.WithBudget(t.Context(), harness.Budget{MaxModelCalls: 2})
	_, err := build(t, chat, reads(20000, agent.Summarize(4000))).Run(ctx, work)
	require.ErrorAs(t, err, new(*harness.BudgetError))
	require.Equal(t, 1, chat.summarized)
}

func TestConversationKeepsItsSummaryAndItsWholeHistory(t *testing.T) {
	c, chat := newConversation(t), &reader{t: t, capacity: 12000}
	summarizing := build(t, chat, agent.Config{Compact: agent.Summarize(4000)})
	for n := 1; n <= 30; n++ {
		tell(t, summarizing, c, page(n, 600))
		require.Equal(t, facts(1, n), strings.Join(factPattern.FindAllString(strings.Join(texts(chat.last), ""), -1), ""))
	}
	require.Equal(t, 4, chat.summarized)

	trimming := build(t, chat, agent.Config{Compact: agent.Trim(4000)})
	tell(t, trimming, c, "Short.")
	begins := chat.last[0]
	require.Equal(t, model.RoleUser, begins.Role)
	tell(t, trimming, c, "Short.")
	require.Equal(t, begins, chat.last[0])
	tell(t, summarizing, c, "Short.")
	require.Contains(t, chat.last[0].Text(), facts(1, 20))
	require.Equal(t, 4, chat.summarized)
	require.Zero(t, chat.refused)
	require.Len(t, said(t, c), 66)
	require.Equal(t, page(1, 600), said(t, c)[0])
}

func TestNextTurnBeginsWithinASummarisedOne(t *testing.T) {
	c, chat := newConversation(t), &reader{t: t, capacity: 12000, rounds: 12}
	a := build(t, chat, reads(600, agent.Summarize(6000)))
	tell(t, a, c, "Work.")
	before := chat.summarized
	require.Equal(t, facts(1, 24)+facts(1, 24), tell(t, a, c, "Again.").Output) // as read, and as answered
	require.Equal(t, before, chat.summarized)
}

func TestReplayCompactsAtTheSamePlaces(t *testing.T) {
	for _, length := range []int{4000, 1e6} {
		c, chat := newConversation(t), &reader{t: t, capacity: 12000, rounds: 12}
		a, resumed := build(t, chat, reads(600, agent.Summarize(0))), false
		p := durable(t, c.Store, func(ctx context.Context) (agent.Result, error) {
			res, err := a.Run(ctx, agent.Task{Description: "Work.", Conversation: c})
			if !resumed {
				err = &run.SuspendedError{Err: run.ErrStopped}
			}
			return res, err
		})
		listing := func(length int) context.Context {
			return catalog.NewContext(t.Context(), catalog.Static(catalog.Model{ID: "a/b", ContextLength: length}))
		}
		res, err := p.Run(listing(length), "")
		require.ErrorIs(t, err, run.ErrSuspended)
		before := *chat
		require.Positive(t, before.summarized)
		resumed = true
		res, err = p.Resume(listing(2000), res.RunID)
		require.NoError(t, err)
		require.Equal(t, facts(1, 24), res.State)
		require.Equal(t, before, *chat)
		require.Len(t, said(t, c), 38)
	}
}
