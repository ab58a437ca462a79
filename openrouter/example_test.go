package openrouter_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

func Example() {
	server := openroutertest.NewServer()
	defer server.Close()
	server.Script(openroutertest.Reply{Text: "Paris.", PromptTokens: 12, CompletionTokens: 3, Cost: model.MustUSD("0.000009")})
	ctx, key, baseURL := context.Background(), server.Config().APIKey, server.Config().BaseURL

	client, err := openrouter.New(openrouter.Config{
		APIKey:       key,
		BaseURL:      baseURL, // leave it out for OpenRouter itself
		DefaultModel: "openai/gpt-5-mini",
		Routing:      routing.New().PreferLowCost().DenyDataCollection(),
	})
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	resp, err := client.Complete(ctx, model.Request{
		Messages:    []model.Message{model.User("What is the capital of France?")},
		Temperature: new(0.0), MaxTokens: 200,
	})
	fmt.Println(resp.Message.Text(), resp.Usage, err)
	// Output: Paris. $0.000009 for 1 call and 15 tokens <nil>
}

func ExampleClient_Stream() {
	server := openroutertest.NewServer()
	defer server.Close()
	server.Script(openroutertest.Reply{Text: "Once upon a time.", Cost: model.MustUSD("0.0002")})
	ctx, client := context.Background(), server.Client()
	req := model.Request{Messages: []model.Message{model.User("Tell a story.")}}

	var answer model.Collector
	for delta, err := range client.Stream(ctx, req) {
		answer.Add(delta)
		fmt.Print(delta.Text)
		if err != nil {
			log.Print(err)
		}
	}
	fmt.Println("", answer.Response().Usage.Cost)
	// Output: Once upon a time. 0.0002
}

func ExampleClient_Generation() {
	server := openroutertest.NewServer()
	defer server.Close()
	server.Script(openroutertest.Reply{Text: "Once upon", Cost: model.MustUSD("0.0002"), Fault: openroutertest.Cut{}})
	ctx, client := context.Background(), server.Client()
	req := model.Request{Messages: []model.Message{model.User("Tell a story.")}}

	resp, err := model.Collect(client.Stream(ctx, req))
	if errors.Is(err, model.ErrTruncated) && resp.Usage.UnpricedCalls > 0 {
		record, err := client.Generation(ctx, resp.ID)
		fmt.Println(record.Usage.Cost, err)
	}
	// Output: 0.0002 <nil>
}
