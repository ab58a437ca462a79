package main

import (
	"context"
	"strconv"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func touchingItsPage() tool.Option {
	return tool.Touches(func(_ context.Context, req pageRequest) ([]string, error) {
		return []string{req.Book + "/" + strconv.Itoa(req.Page)}, nil
	})
}

// approvingWrites lets [pageTool] write to the manual, with approval.
func approvingWrites(ctx context.Context) context.Context {
	ctx = harness.WithIdentity(ctx, harness.Identity{Subject: "reader"})
	return harness.WithPolicy(ctx, harness.Policy{Tools: []string{toolName}, Resources: []string{"manual/*"}, Approve: tool.Write})
}

// approvedCalls puts each call to a policy and to an approver.
func approvedCalls(f *fixture, via way, calls int) (operation, error) {
	cfg := agent.Config{Tools: []tool.Tool{pageTool(toolName, tool.WithEffects(tool.Write), touchingItsPage())}}
	op, err := steppingVia(f, via, cfg, agent.Task{}, reading(calls)...)
	return func(ctx context.Context) error {
		approved := 0
		err := op(harness.WithApprover(approvingWrites(ctx), func(context.Context, harness.Approval) (harness.Decision, error) {
			approved++
			return harness.Decision{Approved: true}, nil
		}))
		return expect(approved, calls, err)
	}, err
}

// evidence has each call write to a page of its own and leave evidence, which the
// later writes must not void. A verifier wants that of the first.
func evidence(f *fixture, via way, calls int) (operation, error) {
	check := tool.New(toolName, toolDescription, func(_ context.Context, req pageRequest) (tool.Result, error) {
		return tool.Result{
			Text:     pageOf(toolName, req.Page),
			Evidence: []run.Evidence{{Kind: "check", Subject: strconv.Itoa(req.Page), ExitCode: new(0)}},
		}, nil
	}, tool.WithEffects(tool.Write), touchingItsPage())
	task := agent.Task{Verifiers: []harness.Verifier{harness.Passed("check", "0")}}
	return steppingVia(f, via, agent.Config{Tools: []tool.Tool{check}}, task, reading(calls)...)
}
