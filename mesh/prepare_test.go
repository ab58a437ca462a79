package mesh_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
)

func TestWithContextDerivesEachRunsContextInOrder(t *testing.T) {
	type key struct{}
	var derived context.Context
	adds := func(word string) mesh.Option {
		return mesh.WithContext(func(ctx context.Context) context.Context {
			derived = context.WithValue(ctx, key{}, ctx.Value(key{}).(string)+word) //nolint:fatcontext // kept to see it end
			return derived
		})
	}
	g := mesh.NewGraph[string]()
	g.AddFunc("read", func(ctx context.Context, _ string) (string, error) { return ctx.Value(key{}).(string), nil })
	chain(g, mesh.Start, "read", mesh.End)
	g.Configure(adds(" graph"))
	p := compile(t, g, adds(" compile"))
	for _, caller := range []string{"one", "two"} {
		res, err := p.Run(context.WithValue(t.Context(), key{}, caller), "")
		require.NoError(t, err)
		require.Equal(t, caller+" graph compile", res.State)
		require.Error(t, derived.Err(), "what prepare has started ends with the run")
	}
}

func TestACheckRefusesAStateBeforeAnyNodeRuns(t *testing.T) {
	ran := 0
	g := mesh.NewGraph[int]()
	g.AddFunc("count", func(_ context.Context, n int) (int, error) { ran++; return n, nil })
	chain(g, mesh.Start, "count", mesh.End)
	for _, bad := range []int{1, 2} {
		g.AddCheck(func(n int) error { return map[int]error{bad: io.EOF}[n] })
	}
	p := compile(t, g)
	g.AddCheck(func(int) error { return errors.New("added too late") })
	for _, n := range []int{1, 2} {
		res, err := p.Run(t.Context(), n)
		require.ErrorIs(t, err, mesh.ErrInput)
		require.ErrorIs(t, err, io.EOF)
		require.Equal(t, n, res.State)
	}
	_, err := p.Run(t.Context(), 3)
	require.NoError(t, err)
	require.Equal(t, 1, ran)
}
