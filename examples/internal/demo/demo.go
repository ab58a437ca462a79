// Package demo holds what the example programs share.
package demo

import (
	"fmt"
	"io"
	"os"

	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

// Config returns the configuration for OpenRouter if OPENROUTER_API_KEY is set.
// If not, it says so on out and starts the local stand-in, which answers with
// reply. Call stop when done.
func Config(out io.Writer, reply func(openroutertest.Request) openroutertest.Reply) (cfg openrouter.Config, stop func()) {
	return Service(out, func(server *openroutertest.Server) { server.Handle(reply) })
}

// Service is [Config] for a stand-in that needs more set up than its replies.
func Service(out io.Writer, prepare func(*openroutertest.Server)) (cfg openrouter.Config, stop func()) {
	if key := os.Getenv("OPENROUTER_API_KEY"); key != "" {
		return openrouter.Config{APIKey: key, DefaultModel: "openai/gpt-5-mini"}, func() {}
	}
	fmt.Fprintln(out, "OPENROUTER_API_KEY is not set, so a local stand-in answers. No model is asked, and the costs are not real.")
	server := openroutertest.NewServer()
	prepare(server)
	return server.Config(), server.Close
}

// Clean removes from outside text the control codes that a terminal would obey.
func Clean(text string) string { return plain.Clean(text) }
