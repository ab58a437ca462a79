package schema_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed()
	goleak.VerifyTestMain(m)
}

func of[T any](tb testing.TB) *schema.Typed[T] {
	tb.Helper()
	typed, err := schema.For[T]()
	require.NoError(tb, err)
	return typed
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	value, _, err := of[T](t).Decode(text)
	require.NoError(t, err)
	return *value
}

func refuses[T any](t *testing.T, text, reason string) {
	t.Helper()
	_, _, err := of[T](t).Decode(text)
	require.ErrorContains(t, err, reason)
}

func fault[T any]() error {
	_, err := schema.For[T]()
	return err
}
