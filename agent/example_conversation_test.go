package agent_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

func ExampleConversation() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply {
		return openroutertest.Say("You began with: " + req.Messages[1].Text())
	})
	ctx, chat := context.Background(), srv.Client()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, err := sqlstore.Open(ctx, filepath.Join(dir, "runs.db"))
	if err != nil {
		panic(err)
	}
	defer store.Close()

	guide, err := agent.New(chat, agent.Config{Role: "Guide", Model: "openai/gpt-5-mini", Compact: agent.Summarize(0)})
	if err != nil {
		panic(err)
	}

	trip := agent.Conversation{Store: store, ID: "user-1/trip"}
	for _, text := range []string{"I am going to Oslo.", "What did I say?"} {
		res, err := guide.Run(ctx, agent.Task{Description: text, Conversation: trip})
		fmt.Println(res.Output, err)
	}
	history, err := trip.Messages(ctx)
	fmt.Println(len(history), err)
	// Output:
	// You began with: I am going to Oslo. <nil>
	// You began with: I am going to Oslo. <nil>
	// 4 <nil>
}
