package a2a_test

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/serve/a2a"
)

// The SDK's server keeps its tasks in memory, and ours in SQLite without fsync.
func BenchmarkServers(b *testing.B) {
	for _, name := range []string{"agentmesh", "sdk"} {
		connect := func(b *testing.B) caller {
			if name == "agentmesh" {
				return echo[string](b, a2a.Config{}).as("ann")
			}
			s := newStranger(b)
			client, err := a2aclient.NewFromCard(b.Context(), &s.card, a2aclient.WithJSONRPCTransport(s.web))
			require.NoError(b, err)
			return caller{client, b}
		}
		b.Run("send/"+name, func(b *testing.B) {
			c := connect(b)
			for b.Loop() {
				output(b, c.send(message(text("hello"))))
			}
		})
		b.Run("get/"+name, func(b *testing.B) {
			c := connect(b)
			id := c.send(message(text("hello"))).ID
			for b.Loop() {
				c.get(id)
			}
		})
	}
}
