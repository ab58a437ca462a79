package harness_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func ExampleWithBudget() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Text: "A chapter.", Cost: model.MustUSD("0.004")}
	})
	writer, _ := agent.New(srv.Client(), agent.Config{Role: "Writer"})
	ctx := context.Background()

	ctx = harness.WithBudget(ctx, harness.Budget{MaxCost: model.MustUSD("0.013"), MaxModelCalls: 20})
	for {
		_, err := writer.Run(ctx, agent.Task{Description: "Write a chapter."})
		if stop, ok := errors.AsType[*harness.BudgetError](err); ok {
			fmt.Println("out of", stop.Limit, "after", stop.Usage.Cost) // out of cost after 0.012
		}
		if err != nil {
			break
		}
	}
	// Output: out of cost after 0.012
}

type Refund struct {
	Order string `json:"order"`
}

func ExampleWithPolicy() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Script(openroutertest.Call("refund", `{"order":"us/7"}`), openroutertest.Call("refund", `{"order":"eu/7"}`), openroutertest.Say("Done."))
	ctx := context.Background()
	pay := func(context.Context, Refund) (string, error) { return "paid", nil }

	refund := tool.New("refund", "Pays an order back.", pay, tool.WithEffects(tool.Write),
		tool.Touches(func(_ context.Context, r Refund) ([]string, error) { return []string{"orders/" + r.Order}, nil }))

	ctx = harness.WithIdentity(ctx, harness.Identity{Subject: "user-1", Roles: []string{"support"}})
	ctx = harness.WithPolicy(ctx, harness.Policy{Tools: []string{"refund"}, Resources: []string{"orders/eu/*"}, Approve: tool.Write})
	ctx = harness.WithApprover(ctx, func(_ context.Context, call harness.Approval) (harness.Decision, error) {
		return harness.Decision{Approved: call.Identity.HasRole("support")}, nil
	})

	clerk, _ := agent.New(srv.Client(), agent.Config{Role: "Clerk", Tools: []tool.Tool{refund}})
	res, err := clerk.Run(ctx, agent.Task{Description: "Refund order 7."})
	fmt.Println(res.Denials[0].Reason, res.Metrics.ToolCalls, err)
	// Output: the policy does not allow the resource "orders/us/7" 1 <nil>
}

func ExamplePassed() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Script(openroutertest.Say("All tests pass."), openroutertest.Call("test", "{}"), openroutertest.Say("Now they do."))
	ctx, chat, exitCode := context.Background(), srv.Client(), 0

	test := tool.New("test", "Runs the tests.", func(context.Context, struct{}) (tool.Result, error) {
		return tool.Result{Text: "ok", Evidence: []run.Evidence{{Kind: "check", Subject: "test", ExitCode: &exitCode}}}, nil
	}, tool.WithEffects(tool.Read))

	coder, _ := agent.New(chat, agent.Config{
		Tools:     []tool.Tool{test},
		Routers:   []agent.Router{agent.Cheapest(catalog.Query{}), agent.Escalate("anthropic/claude-sonnet-4.6")},
		CanGiveUp: true,
	})
	res, err := coder.Run(ctx, agent.Task{
		Description: "Make the tests pass.",
		Verifiers:   []harness.Verifier{harness.Passed("check", "test")},
		MaxRetries:  1,
	})

	fmt.Println(res.Output, err)
	for _, line := range res.Bill {
		fmt.Println(line.Model, line.Usage.ModelCalls)
	}
	// Output:
	// Now they do. <nil>
	// anthropic/claude-sonnet-4.6 2
	// example/small 1
}
