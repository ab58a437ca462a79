package a2a_test

import (
	"log"
	"net/http"
	"os"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/a2a"
	"github.com/agentmesh/agentmesh/tool"
)

func ExampleNewHandler() {
	var server *serve.Server // with a pipeline "desk"

	desk, err := a2a.NewHandler(server, a2a.Config{Pipeline: "desk", URL: "https://example.com/a2a/desk"})
	if err != nil {
		log.Panic(err)
	}
	http.Handle("/a2a/desk", desk)
	http.Handle("/a2a/desk/.well-known/agent-card.json", desk)
}

func ExampleNewDelegate() {
	var chat model.Chat // such as an openrouter.Client

	desk, err := a2a.NewDelegate(a2a.DelegateConfig{
		Name:        "desk",
		Description: "Answers questions about orders.",
		URL:         "https://example.com/a2a/desk",
		Header:      http.Header{"Authorization": {"Bearer " + os.Getenv("DESK_TOKEN")}},
	})
	if err != nil {
		log.Panic(err)
	}
	lead, err := agent.New(chat, agent.Config{Role: "Support lead", Tools: []tool.Tool{desk}})
	log.Println(lead, err)
}
