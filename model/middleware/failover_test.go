package middleware_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/streamtest"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
)

func TestFailover(t *testing.T) {
	over := func(first, second turn) model.Chat {
		return must(middleware.Chat(scripted(first), middleware.FailoverChat(scripted(second), middleware.FailoverConfig{})))
	}
	plainAndStreamed(t, func(t *testing.T, ask ask) {
		requireAnswer(t, "first", cent)(ask(t.Context(), over(say("first"), say("second"))))
		requireAnswer(t, "second", cents(2))(ask(t.Context(), over(fail(errBusy), say("second"))))

		resp, err := ask(t.Context(), over(fail(errBusy), fail(errBoom)))
		require.ErrorIs(t, err, errBusy)
		require.ErrorIs(t, err, errBoom)
		require.Equal(t, cents(2), resp.Usage)

		// A request that was refused for its restrictions must not go elsewhere.
		for _, refusal := range []error{model.ErrNotFound, model.ErrUnsupported, model.ErrForbidden} {
			resp, err = ask(t.Context(), over(fail(refusal), say("second")))
			require.ErrorIs(t, err, refusal)
			require.Equal(t, cent, resp.Usage)
		}
	})
}

func TestFailoverChangesTheModel(t *testing.T) {
	cfg := middleware.FailoverConfig{Model: "other"}
	var got model.Request
	backup := model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
		got = req
		return model.Response{}, nil
	})
	must(must(middleware.Chat(scripted(fail(errBusy)), middleware.FailoverChat(backup, cfg))).
		Complete(t.Context(), model.Request{Model: "mine", SessionID: "s", Fallbacks: []string{"f"}}))
	require.Equal(t, model.Request{Model: "other", SessionID: "s"}, got)

	draw := model.Func[model.ImageRequest, model.Images](func(_ context.Context, req model.ImageRequest) (model.Images, error) {
		return model.Images{Usage: cent, Model: req.Model}, nil
	})
	res, err := streamtest.Result(model.Stream(t.Context(), must(middleware.Operation(painter{}, middleware.Failover(draw, cfg))), model.ImageRequest{}))
	require.NoError(t, err)
	require.Equal(t, "other", res.Model)
	require.Equal(t, "at least $0.01 for 2 calls and 3 tokens (1 of unknown cost)", res.Usage.String())
}
