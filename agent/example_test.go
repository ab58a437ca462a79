package agent_test

import (
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

type Forecast struct {
	City string `json:"city" jsonschema:"description=A city, such as Oslo"`
	Unit string `json:"unit,omitempty" jsonschema:"enum=C,enum=F"`
}

func Example() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Script(openroutertest.Call("weather", `{"city":"Oslo"}`), openroutertest.Say(""), openroutertest.Say("Take a coat."))
	ctx, chat := context.Background(), srv.Client()

	weather := tool.New("weather", "Tells today's weather.", func(_ context.Context, f Forecast) (string, error) {
		return "Rain in " + f.City, nil
	})
	guide, err := agent.New(chat, agent.Config{
		Role:  "Guide",
		Goal:  "Help travellers to pack.",
		Tools: []tool.Tool{weather},
	})
	if err != nil {
		panic(err)
	}
	res, err := guide.Run(ctx, agent.Task{
		Description:    "What do I need in Oslo?",
		ExpectedOutput: "One sentence.",
		Guardrails:     []guardrail.Guardrail{guardrail.NotEmpty()},
		MaxRetries:     1,
	})
	fmt.Println(res.Output, res.Usage.ModelCalls, err)
	// Output: Take a coat. 3 <nil>
}

func ExampleRunAs() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Script(openroutertest.Say(`{"score":4,"remark":null}`))
	ctx := context.Background()
	critic, err := agent.New(srv.Client(), agent.Config{Role: "Critic"})
	if err != nil {
		panic(err)
	}

	type Review struct {
		Score  int    `json:"score" jsonschema:"minimum=1,maximum=5"`
		Remark string `json:"remark,omitempty"`
	}
	review, res, err := agent.RunAs[Review](ctx, critic, agent.Task{Description: "Rate this poem.", MaxRetries: 1})
	fmt.Println(review.Score, res.Output, err)
	// Output: 4 {"score":4,"remark":null} <nil>
}

func ExampleAgent_Stream() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Script(openroutertest.Reply{Text: "Hello there.", Cost: model.MustUSD("0.0002")})
	ctx := context.Background()
	writer, err := agent.New(srv.Client(), agent.Config{Role: "Writer"})
	if err != nil {
		panic(err)
	}

	for event, err := range writer.Stream(ctx, agent.Task{Description: "Greet me."}) {
		if event.Kind == run.TextDelta {
			fmt.Print(event.Text)
		}
		if res, last := agent.ResultOf(event); last {
			fmt.Println("\ncost:", res.Usage.Cost, "error:", err)
		}
	}
	// Output:
	// Hello there.
	// cost: 0.0002 error: <nil>
}
