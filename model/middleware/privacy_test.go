package middleware_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

// unreachable keeps every call from the client, as an open breaker does.
var unreachable = middleware.Around(func(context.Context, func(context.Context) error) error { return errBusy })

func (s service) private(t *testing.T) *openrouter.Client {
	cfg := s.Config()
	cfg.Routing = routing.New().RequireZeroDataRetention().Ignore("azure").PreferLowCost()
	client := must(openrouter.New(cfg))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

type logged struct{ inner model.Chat }

func (l logged) Complete(ctx context.Context, req model.Request) (model.Response, error) {
	return l.inner.Complete(ctx, req)
}

func TestABackupGetsThePrivacyOfTheFirstClient(t *testing.T) {
	s := start(t)
	s.Handle(func(openroutertest.Request) openroutertest.Reply { return openroutertest.Say("hi") })
	first := s.private(t)
	for i, chat := range []model.Chat{first, struct{ model.Chat }{first}, logged{first}, &logged{must(middleware.Chat(first))}} {
		req := hello
		req.Routing = routing.New().DenyDataCollection()
		must(must(middleware.Chat(chat, middleware.FailoverChat(s.client, middleware.FailoverConfig{}), unreachable)).Complete(t.Context(), req))
		require.JSONEq(t, `{"zdr":true,"ignore":["azure"],"data_collection":"deny"}`, s.Requests()[i].Field("provider"))
	}

	requests := []model.EmbedRequest{{Model: "openai/text-embedding-3-small", Texts: []string{"a"}}}
	wrapped := must(middleware.Operation(first.Embedder()))
	must(must(middleware.Operation(wrapped, middleware.Failover(s.client.Embedder(), middleware.FailoverConfig{}), unreachable)).Do(t.Context(), requests[0]))
	must(must(middleware.Operation(model.FanOut(wrapped, 1),
		middleware.Failover(model.FanOut(s.client.Embedder(), 1), middleware.FailoverConfig{}), unreachable)).Do(t.Context(), requests))
	require.Zero(t, requests[0].Routing)
	for i := range 2 {
		require.JSONEq(t, `{"zdr":true,"ignore":["azure"]}`, s.Operations()[i].Field("provider"))
	}

	videos := model.Await(must(middleware.Remote(first.VideoMaker(), nil, nil)), eagerly)
	backup := middleware.Failover(model.Await(s.client.VideoMaker(), eagerly), middleware.FailoverConfig{})
	_, err := must(middleware.Operation(videos, backup, unreachable)).Do(t.Context(), sunset)
	require.ErrorIs(t, err, model.ErrUnsupported)
	require.Empty(t, s.Jobs())
}

type summarizer struct{ chat model.Chat }

func (summarizer) Do(context.Context, string) (string, error) { return "", nil }

func TestABackupThatCannotBeToldNeedsTheSamePrivacy(t *testing.T) {
	s := start(t)
	_, err := middleware.Operation(summarizer{s.private(t)}, middleware.Failover(summarizer{s.client}, middleware.FailoverConfig{}))
	require.ErrorContains(t, err, "has no Routing to tell the backup")
	_, err = middleware.Operation(summarizer{s.private(t)}, middleware.Failover(summarizer{s.private(t)}, middleware.FailoverConfig{}))
	require.NoError(t, err)
}
