package serve_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// shown is the text that a reader ends up with.
func shown(events []serve.Event) (text string) {
	for _, e := range events {
		switch e.Kind {
		case run.TextDelta:
			text += e.Text
		case run.DraftWithdrawn:
			text = ""
		default:
		}
	}
	return text
}

func TestAResumeShowsNoTextTwice(t *testing.T) {
	noDrafts := guardrail.New("no drafts", func(_ context.Context, output string) error {
		if output == "A draft." {
			return guardrail.Reject("it is a draft")
		}
		return nil
	})
	for _, script := range [][]openroutertest.Reply{nil, {openroutertest.Say("A draft.")}} {
		w := newWorld(t)
		w.models.Script(script...)
		clerk, err := agent.New(w.models.Client(), agent.Config{Name: "Clerk"})
		require.NoError(t, err)
		s := w.serve(serving(w.single(func(ctx context.Context, s ticket) (ticket, error) {
			_, err := clerk.Run(ctx, agent.Task{Description: s.Ask, Guardrails: []guardrail.Guardrail{noDrafts}, MaxRetries: 1})
			if err == nil {
				_, err = harness.Ask[bool](ctx, "Send it?", 0)
			}
			return s, err
		})))
		id := s.start("ann", "hi")
		s.ask[serve.Run]("ann", decision(s.pause("ann", id)), `{"approved": true}`)
		require.Equal(t, "All done.", shown(s.until(run.Completed, "ann", id)))
	}
}

type agreeable struct{}

func (agreeable) Complete(context.Context, model.Request) (model.Response, error) {
	return model.Response{Message: model.Assistant("Quite."), Usage: model.Usage{ModelCalls: 1}}, nil
}

// On the real clock, each batch of events that ends within a replay would show a step again.
func TestWhatIsStoredOfAConversationGrowsWithItsLength(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const turns = 12
		type chat struct{ Said []string }
		w := &world{t: t, store: openStore(t, newFile(t)), inMemory: true}
		g := mesh.NewGraph[chat]()
		g.AddFunc("listen", func(ctx context.Context, c chat) (chat, error) {
			said, err := harness.Ask[string](ctx, "Yes?", 0)
			c.Said = append(c.Said, said)
			return c, err
		})
		g.AddFunc("reply", func(ctx context.Context, c chat) (chat, error) {
			var req model.Request
			for _, said := range c.Said {
				req.Messages = append(req.Messages, model.User(said))
			}
			_, err := harness.Complete(ctx, agreeable{}, &req)
			return c, err
		})
		g.AddEdge(mesh.Start, "listen")
		g.AddEdge("listen", "reply")
		g.AddConditionalEdge("reply", func(c chat) string {
			if len(c.Said) < turns {
				return "listen"
			}
			return mesh.End
		}, "listen", mesh.End)
		p, err := g.Compile("chat", mesh.WithStore(w.store))
		require.NoError(t, err)
		s := w.serve(func(c *serve.Config) { c.Endpoints = []serve.Endpoint{serve.Pipeline(p)} })

		id := s.ask[serve.Run]("ann", "POST /pipelines/chat/runs", `{"input": {}}`).ID
		var want []serve.Message
		for i := range turns {
			said := fmt.Sprint("remark ", i)
			want = append(want, serve.Message{Role: model.RoleUser, Parts: []serve.Part{{Type: "text", Text: said}}})
			s.ask[serve.Run]("ann", decision(s.pause("ann", id)), `{"answer": "`+said+`"}`)
		}
		events := s.until(run.Completed, "ann", id)
		require.Less(t, len(events), 15*turns)
		require.Equal(t, turns, count(events, run.Routed))
		turn := 0
		for _, e := range events {
			if e.Kind == run.ModelCalled {
				turn++
				require.Equal(t, want[:turn], s.ask[serve.Exchange]("ann", fmt.Sprintf("GET /runs/%s/events/%d/messages", id, e.ID), "").Messages)
			}
		}
		require.Equal(t, turns, turn)
		calls, err := w.store.Documents(t.Context(), run.DocumentFilter{Space: "serve/calls"})
		require.NoError(t, err)
		for _, call := range calls {
			require.Equal(t, 1, strings.Count(string(call.Data), "remark"))
		}
	})
}
