package serve_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

func TestAnOverseerOfATenantSeesNoOther(t *testing.T) {
	s, runs := newWorld(t).serve(), map[string]serve.Report{}
	for _, who := range []string{"acme/ann", "acme2/bob", "acme", "globex/acme/eve"} {
		id := s.start(who, "how much")
		s.until(run.Paused, who, id)
		runs[who] = s.report(who, id)
	}
	own := runs["acme/ann"]
	listed := s.ask[serve.Page[serve.Run]]("acme/boss", "GET /runs?limit=1", "")
	require.Equal(t, own.ID, listed.Items[0].ID)
	require.Empty(t, s.ask[serve.Page[serve.Run]]("acme/boss", "GET /runs?after="+listed.Next, "").Items)
	require.Equal(t, own.Pauses, s.ask[serve.Page[serve.Pause]]("acme/boss", "GET /pauses", "").Items)

	boss, err := s.ClientFor(harness.Identity{Subject: "acme/boss"})
	require.NoError(t, err)
	for who, r := range runs {
		_, err := boss.Decide(t.Context(), r.Pauses[0].ID, serve.Decision{Answer: []byte("3")})
		if who == "acme/ann" {
			require.NoError(t, err)
			continue
		}
		require.ErrorContains(t, err, "there is no pause")
		s.refused(http.StatusNotFound, "acme/boss", "GET /runs/"+r.ID, "")
	}
	s.until(run.Completed, "acme/boss", own.ID)
}

func TestAnOverseerBelongsToItsTenant(t *testing.T) {
	s := newWorld(t).serve(func(c *serve.Config) {
		c.Permit = func(harness.Identity) serve.Permissions { return serve.Permissions{Oversee: true, Tenant: "acme"} }
	})
	_, err := s.ClientFor(harness.Identity{Subject: "globex/boss"})
	require.ErrorContains(t, err, `the tenant "acme"`)
}
