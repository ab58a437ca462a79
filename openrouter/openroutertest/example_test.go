package openroutertest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestGreeting(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Say("Hello, Ada."))

	resp, err := srv.Client().Complete(t.Context(), model.Request{
		Messages: []model.Message{model.User("I am Ada.")},
	})

	require.NoError(t, err)
	require.Equal(t, "Hello, Ada.", resp.Message.Text())
	require.Equal(t, "I am Ada.", srv.Requests()[0].LastUserText())
	require.Equal(t, srv.Billed(), resp.Usage)
}

func Example() {
	srv := openroutertest.NewServer()
	defer srv.Close()
	srv.Script(openroutertest.Say("Hello, Ada."))

	resp, err := srv.Client().Complete(context.Background(), model.Request{
		Messages: []model.Message{model.User("I am Ada.")},
	})
	fmt.Println(resp.Message.Text(), err)
	fmt.Println(srv.Billed())
	// Output:
	// Hello, Ada. <nil>
	// $0.00000675 for 1 call and 6 tokens
}

func ExampleServer_Handle() {
	srv := openroutertest.NewServer()
	defer srv.Close()
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply {
		if results := req.ToolResults(); len(results) > 0 {
			return openroutertest.Say("It is " + results[0].Text + ".")
		}
		return openroutertest.Call("weather", `{"city":"Oslo"}`)
	})

	req := model.Request{Messages: []model.Message{model.User("How is Oslo?")}}
	resp, _ := srv.Client().Complete(context.Background(), req)
	call := resp.Message.ToolCalls()[0]
	fmt.Println(call.Name, call.Arguments)

	req.Messages = append(req.Messages, resp.Message, model.ToolMessage(model.ToolResult{CallID: call.ID, Text: "snowing"}))
	resp, _ = srv.Client().Complete(context.Background(), req)
	fmt.Println(resp.Message.Text())
	// Output:
	// weather {"city":"Oslo"}
	// It is snowing.
}

func ExampleFault() {
	srv := openroutertest.NewServer()
	defer srv.Close()
	srv.Script(
		openroutertest.Fail(openroutertest.HTTPError{Status: 503}),
		openroutertest.Reply{Text: "The answer is", Cost: model.MustUSD("0.02"), Fault: openroutertest.Cut{}},
	)

	req := model.Request{Messages: []model.Message{model.User("Well?")}}
	resp, err := model.Collect(srv.Client().Stream(context.Background(), req))
	fmt.Println(resp.Message.Text(), errors.Is(err, model.ErrTruncated))
	fmt.Println("the client knows of", resp.Usage)
	fmt.Println("the server billed", srv.Billed())
	// Output:
	// The answer is true
	// the client knows of at least $0 for 2 calls and 0 tokens (1 of unknown cost)
	// the server billed $0.02 for 2 calls and 6 tokens
}

func ExampleWithModels() {
	srv := openroutertest.NewServer(openroutertest.WithModels(openroutertest.Model{
		ID:              "acme/large",
		PromptPrice:     model.MustUSD("5"), // for a million tokens
		CompletionPrice: model.MustUSD("25"),
	}))
	defer srv.Close()
	srv.Script(openroutertest.Reply{Text: "Done.", PromptTokens: 1000, CompletionTokens: 200})

	resp, _ := srv.Client().Complete(context.Background(), model.Request{Messages: []model.Message{model.User("Go.")}})
	fmt.Println(resp.Model, resp.Usage.Cost)
	// Output: acme/large 0.01
}

func ExampleWithRecording() {
	dir, _ := os.MkdirTemp("", "recording")
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "greeting.json")

	// A second stand-in plays the service here. Yours is at
	// https://openrouter.ai/api/v1.
	service := openroutertest.NewServer()
	defer service.Close()
	service.Script(openroutertest.Say("Hello, Ada."))
	baseURL := service.Config().BaseURL

	// The first run has a key, and the second has none.
	for _, key := range []string{service.Config().APIKey, ""} {
		source := openroutertest.WithReplay(file)
		if key != "" {
			source = openroutertest.WithRecording(file, baseURL, key)
		}
		srv := openroutertest.NewServer(source)
		resp, _ := srv.Client().Complete(context.Background(), model.Request{Messages: []model.Message{model.User("I am Ada.")}})
		fmt.Println(resp.Message.Text())
		srv.Close()
	}
	fmt.Println("calls to the service:", len(service.Requests()))
	// Output:
	// Hello, Ada.
	// Hello, Ada.
	// calls to the service: 1
}
