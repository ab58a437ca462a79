package harness_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

var priced = model.Usage{ModelCalls: 1, PromptTokens: 900, TotalTokens: 900, Cost: model.MustUSD("0.5")}

func foreign(usage model.Usage, err error) model.Chat {
	return model.ChatFunc(func(context.Context, model.Request) (model.Response, error) {
		return model.Response{Message: model.Assistant("hi"), Usage: usage}, err
	})
}

// orElse is a wrapper that asks second if first fails, and may add up their usage.
func orElse(first, second model.Chat, sum bool) model.Chat {
	return model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
		failed, err := first.Complete(ctx, req)
		if err == nil {
			return failed, nil
		}
		resp, err := second.Complete(ctx, req)
		if sum {
			resp.Usage = resp.Usage.Add(failed.Usage)
		}
		return resp, err
	})
}

func spend(t *testing.T, chat model.Chat, streamed bool) (model.Usage, error) {
	t.Helper()
	work := func(ctx context.Context) (model.Usage, error) {
		scope, err := engine.Begin(ctx, engine.Node, "node", engine.Options{})
		require.NoError(t, err)
		defer scope.End(nil)
		_, err = harness.Complete(scope, chat, &model.Request{Messages: []model.Message{model.User("hello")}})
		return scope.Bill().Total(), err
	}
	if !streamed {
		return work(t.Context())
	}
	var usage model.Usage
	var failure error
	for e, err := range engine.Stream(t.Context(), engine.Options{}, work) {
		usage, failure = e.Usage, err
	}
	return usage, failure
}

func TestEachAttemptCountsOnce(t *testing.T) {
	ok := openroutertest.Say("hi")
	busy := openroutertest.Fail(openroutertest.HTTPError{Status: 503})
	refused := openroutertest.Reply{Cost: model.MustUSD("0.01"), Fault: openroutertest.ErrorInBody{Status: 400}}
	type replies = []openroutertest.Reply
	type wrap = func(client model.Chat, sum bool) model.Chat
	over := func(err error) wrap {
		return func(c model.Chat, sum bool) model.Chat { return orElse(c, foreign(priced, err), sum) }
	}
	plain := func(c model.Chat, _ bool) model.Chat { return c }
	hidden := func(c model.Chat, _ bool) model.Chat { return struct{ model.Chat }{c} }
	again := func(c model.Chat, sum bool) model.Chat { return orElse(c, c, sum) }

	for name, c := range map[string]struct {
		wrap      wrap
		replies   replies
		elsewhere model.Usage
		fails     bool
	}{
		"plain":                  {wrap: plain, replies: replies{busy, ok}},
		"plain fails":            {wrap: plain, replies: replies{refused}, fails: true},
		"wrapped":                {wrap: hidden, replies: replies{busy, ok}},
		"retrying":               {wrap: again, replies: replies{refused, busy, ok}},
		"retrying fails":         {wrap: again, replies: replies{refused, refused}, fails: true},
		"failover unused":        {wrap: over(nil), replies: replies{ok}},
		"failover":               {wrap: over(nil), replies: replies{refused}, elsewhere: priced},
		"failover after retries": {wrap: over(nil), replies: replies{busy, busy, busy}, elsewhere: priced},
		"failover fails":         {wrap: over(errors.New("down")), replies: replies{refused}, elsewhere: priced, fails: true},
	} {
		for _, mode := range []struct{ sum, streamed bool }{{}, {sum: true}, {streamed: true}, {true, true}} {
			t.Run(fmt.Sprintf("%s %+v", name, mode), func(t *testing.T) {
				srv := openroutertest.Start(t)
				srv.Script(c.replies...)
				usage, err := spend(t, c.wrap(srv.Client(), mode.sum), mode.streamed)
				require.Equal(t, c.fails, err != nil, "%v", err)
				require.Len(t, srv.Requests(), len(c.replies))
				require.Equal(t, srv.Billed().Add(c.elsewhere).String(), usage.String())
			})
		}
	}
}

func TestForeignChat(t *testing.T) {
	usage, err := spend(t, foreign(priced, nil), false)
	require.NoError(t, err)
	require.Equal(t, priced, usage)

	usage, err = spend(t, foreign(model.Usage{TotalTokens: 7}, nil), true)
	require.NoError(t, err)
	require.Equal(t, model.Usage{ModelCalls: 1, TotalTokens: 7, UnpricedCalls: 1}, usage)

	usage, err = spend(t, model.ChatFunc(func(context.Context, model.Request) (model.Response, error) { panic("boom") }), false)
	require.EqualError(t, err, "panic: boom")
	require.Equal(t, model.Usage{ModelCalls: 1, UnpricedCalls: 1}, usage)
}
