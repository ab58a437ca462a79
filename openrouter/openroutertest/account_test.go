package openroutertest_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestKeyLimit(t *testing.T) {
	usd := model.MustUSD
	srv := openroutertest.Start(t, openroutertest.WithKeyLimit(usd("0.05")))
	spend := func(reply openroutertest.Reply) openrouter.Key {
		srv.Script(reply)
		_, err := srv.Client().Complete(t.Context(), ask("hi"))
		require.NoError(t, err)
		key, err := srv.Client().Key(t.Context())
		require.NoError(t, err)
		return key
	}
	require.Equal(t, "0.05", spend(openroutertest.Reply{Cost: usd("1"), BYOK: true}).Remaining.String())
	require.Equal(t, "0.02", spend(openroutertest.Reply{Cost: usd("0.03")}).Remaining.String())
	require.Equal(t, openrouter.Key{Limit: usd("0.05"), Remaining: usd("0"), Used: usd("0.06"), UsedBYOK: usd("1")},
		spend(openroutertest.Reply{Cost: usd("0.03")}))

	_, err := srv.Client().Complete(t.Context(), ask("hi"))
	require.ErrorIs(t, err, model.ErrPayment)
}

func TestKeyWithoutLimit(t *testing.T) {
	key, err := openroutertest.Start(t).Client().Key(t.Context())
	require.NoError(t, err)
	require.False(t, key.Remaining.IsSet())
}

func TestGenerationLag(t *testing.T) {
	srv := openroutertest.Start(t, openroutertest.WithGenerationLag(2))
	srv.Script(openroutertest.Say("ok"))
	post(t, srv, hi)
	for _, want := range []int{http.StatusNotFound, http.StatusNotFound, http.StatusOK} {
		require.Equal(t, want, get(t, srv, "/generation?id=gen-1").status)
		require.Equal(t, http.StatusNotFound, get(t, srv, "/generation?id=gen-2").status)
	}
}
