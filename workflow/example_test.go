package workflow_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/workflow"
)

func Example() {
	ctx := context.Background()
	chat := model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
		if req.Format != nil {
			return model.Response{Message: model.Assistant(`{"score":4}`)}, nil
		}
		return model.Response{Message: model.Assistant("No objections.")}, nil
	})

	w, err := workflow.LoadFile("testdata/review.yaml", workflow.Host{
		Chat:   chat,
		Types:  map[string]*agent.Schema{"Verdict": agent.SchemaOf[Verdict]()},
		Budget: harness.Budget{MaxModelCalls: 10},
	})
	if err != nil {
		log.Fatal(err) // every fault, each with its file and line
	}
	review, err := w.Compile()
	if err != nil {
		log.Fatal(err)
	}
	res, err := review.Run(ctx, workflow.State{Input: "The contract."})
	fmt.Println(res.State.Outputs["verdict"], err)
	// Output: {"score":4} <nil>
}
