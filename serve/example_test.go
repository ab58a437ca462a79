package serve_test

import (
	"context"
	"log"
	"net/http"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/serve"
)

func ExampleNew() {
	var desk *mesh.Pipeline[ticket]                              // compiled with mesh.WithStore
	var checkToken func(*http.Request) (harness.Identity, error) // your own

	server, err := serve.New(context.Background(), serve.Config{
		Endpoints: []serve.Endpoint{serve.Pipeline(desk)},
		Identify:  checkToken,
		Permit: func(id harness.Identity) serve.Permissions {
			return serve.Permissions{Oversee: id.HasRole("staff"), Approve: id.HasRole("staff")}
		},
		Budget: harness.Budget{MaxCost: model.MustUSD("0.50")},
	})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()
	http.Handle("/agents/", http.StripPrefix("/agents", server))
}
