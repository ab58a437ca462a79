package a2a_test

import (
	"context"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/a2a"
)

// echo serves a pipeline whose output is its input.
func echo[S any](t testing.TB, cfg a2a.Config) *site {
	p := single(t, "desk", func(_ context.Context, s S) (S, error) { return s, nil }, mesh.WithStore(newStore(t)))
	same := func(s S) S { return s }
	return serveAs(t, cfg, []serve.Endpoint{serve.PipelineAs(p, same, same)})
}

type (
	query struct {
		Topic string `json:"topic"`
		Tone  string `json:"tone,omitempty"`
		Depth int    `json:"depth,omitempty"`
	}
	pair struct {
		From string `json:"from,omitempty"`
		To   string `json:"to,omitempty"`
	}
)

func TestPartsBecomeTheInput(t *testing.T) {
	plain, number := echo[string](t, a2a.Config{}).as("ann"), echo[int](t, a2a.Config{}).as("ann")
	queries, pairs := echo[query](t, a2a.Config{}).as("ann"), echo[pair](t, a2a.Config{}).as("ann")
	for _, tc := range []struct {
		to   caller
		req  *sdk.SendMessageRequest
		want string
		err  error
	}{
		{plain, message(text(`"quoted"`)), `"quoted"`, nil},
		{plain, message(text("")), "", nil},
		{plain, message(data("a")), "a", nil},
		{plain, message(text("a"), text("b"), data(object{"c": "<"})), "a\n\nb\n\n{\"c\":\"<\"}", nil},
		{number, message(text("7")), "7", nil},
		{number, message(data(12345678901)), "12345678901", nil},
		{number, message(data(1<<53 + 1)), "", sdk.ErrInvalidParams},
		{number, message(text("seven")), "", sdk.ErrInvalidParams},
		{queries, message(text("Go")), `{"topic":"Go"}`, nil},
		{queries, message(text(`{"depth":9}`)), `{"topic":"{\"depth\":9}"}`, nil},
		{queries, message(data(object{"topic": "Go", "depth": 2})), `{"depth":2,"topic":"Go"}`, nil},
		{queries, message(text("Go"), data(object{"depth": 2})), `{"depth":2,"topic":"Go"}`, nil},
		{queries, message(text("Go"), data(object{"topic": "C"})), "", sdk.ErrInvalidParams},
		{queries, message(text("Go"), data(2)), "", sdk.ErrInvalidParams},
		{queries, message(data(object{"topic": "Go", "deep": 2})), "", sdk.ErrInvalidParams},
		{pairs, message(text(`{"to":"b"}`)), `{"to":"b"}`, nil},
		{pairs, message(data(object{"from": "a"}), data(object{"to": "b"})), `{"from":"a","to":"b"}`, nil},
		{pairs, message(text(`{"to":"a","to":"b"}`)), "", sdk.ErrUnsupportedContentType},
		{pairs, message(text("b")), "", sdk.ErrUnsupportedContentType},
		{echo[pair](t, a2a.Config{TextField: "to"}).as("ann"), message(text("b")), `{"to":"b"}`, nil},
	} {
		if tc.err != nil {
			require.ErrorIs(t, tc.to.refused(tc.req), tc.err, "%v", tc.req.Message.Parts[0])
		} else {
			require.Equal(t, tc.want, output(t, tc.to.send(tc.req)))
		}
	}

	req := message(text("9007199254740993"))
	req.Config = &sdk.SendMessageConfig{AcceptedOutputModes: []string{"text/plain"}}
	require.Equal(t, "9007199254740993", number.send(req).Artifacts[0].Parts[0].Text())
}
