package workflow_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/workflow"
)

// shapes give the nodes that node i depends on.
var shapes = []struct {
	name  string
	needs func(i int) []int
}{
	{"chain", func(i int) []int { return []int{i - 1} }},
	{"wide", func(int) []int { return nil }},
	{"layers", func(i int) []int { return []int{i - 10, i/10*10 - 10 + (i+1)%10} }},
}

// generated is a file of n agents, each with a template over what it depends on.
func generated(n int, needs func(int) []int) []byte {
	var agents strings.Builder
	for i := range n {
		task, names := "Work on {{ input }}.", []string{}
		for _, need := range needs(i) {
			if need >= 0 {
				names, task = append(names, fmt.Sprint("n", need)), task+fmt.Sprintf(" Use {{ outputs.n%d }}.", need)
			}
		}
		fmt.Fprintf(&agents, "\n  n%d:\n    agent: {role: Worker %[1]d}\n    dependsOn: [%s]\n    task: %q", i, strings.Join(names, ", "), task)
	}
	return []byte(file(agents.String()))
}

func BenchmarkFile(b *testing.B) {
	answer := model.Response{Message: model.Assistant(strings.Repeat("An answer. ", 20))}
	host := workflow.Host{Chat: model.ChatFunc(func(context.Context, model.Request) (model.Response, error) { return answer, nil })}
	for _, shape := range shapes {
		for _, n := range []int{100, 1000} {
			text := generated(n, shape.needs)
			b.Run(fmt.Sprint(shape.name, "/load/", n), func(b *testing.B) {
				for b.Loop() {
					compile(b, host, string(text))
				}
			})
			for _, way := range []string{"run", "durable"} {
				b.Run(fmt.Sprint(shape.name, "/", way, "/", n), func(b *testing.B) {
					host := host
					if way == "durable" {
						host.Store = openStore(b)
					}
					p := compile(b, host, string(text))
					for b.Loop() {
						res, err := p.Run(b.Context(), workflow.State{Input: "the case"})
						require.NoError(b, err)
						require.Len(b, res.State.Outputs, n)
					}
				})
			}
		}
	}
}
