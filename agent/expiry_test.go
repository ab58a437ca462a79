package agent_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func TestAConversationOutlivesItsURLs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := []model.Part{model.Image{URL: "https://example.com/a.png", Expires: time.Now().Add(time.Hour)}}
		c, chat := newConversation(t), replies(call("chart"), say("A"), say("B"), say("C"))
		a := build(t, chat, with(returns("chart", tool.Result{Text: "Here.", Media: link}, nil)))
		_, err := a.Run(t.Context(), agent.Task{Description: "a", Attachments: link, Conversation: c})
		require.NoError(t, err)

		suspend := true
		p := durable(t, c.Store, func(ctx context.Context) (agent.Result, error) {
			res, err := a.Run(ctx, agent.Task{Description: "b", Conversation: c})
			if suspend {
				suspend, err = false, &run.SuspendedError{Err: run.ErrStopped}
			}
			return res, err
		})
		res, err := p.Run(t.Context(), "")
		require.ErrorIs(t, err, run.ErrSuspended)
		require.Len(t, chat.requests[2].Messages[0].Media(), 1)
		time.Sleep(2 * time.Hour)
		_, err = p.Resume(t.Context(), res.RunID)
		require.NoError(t, err)
		require.Len(t, chat.requests, 3, "a replay sees the URLs as they were")

		_, err = a.Run(t.Context(), agent.Task{Description: "c", Attachments: link, Conversation: c})
		require.NoError(t, err)
		note, sent := agent.DefaultPrompts().MediaExpired, chat.requests[3].Messages
		require.Equal(t, []string{"a" + note, "", "Here.\n\n" + note, "A", "b", "B", "c"}, texts(sent))
		require.Empty(t, model.Request{Messages: sent[:6]}.Needs().Inputs["image"])
		require.Len(t, sent[6].Media(), 1, "what is new is left for the client to refuse")
		require.Equal(t, "a", said(t, c)[0], "the store keeps what was said")
	})
}
