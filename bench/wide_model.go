package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

const microdollarsACall = 35

func microdollars(n int) model.USD { return model.MustUSD(fmt.Sprintf("%de-6", n)) }

func replyOf(text string, calls ...model.Part) model.Response {
	return model.Response{Message: model.Assistant(text, calls...), Usage: model.Usage{
		ModelCalls: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: tokensPerCall, Cost: microdollars(microdollarsACall),
	}}
}

// answering is a model in the process that always says text.
func answering(text string) model.ChatFunc {
	reply := replyOf(text)
	return func(context.Context, model.Request) (model.Response, error) { return reply, nil }
}

// step is a tool call that a model makes, and some text that its result must have.
type step struct{ tool, arguments, result string }

// stepping is a model in the process that takes the steps, atOnce in a turn, and then
// answers. It reads only the results that end the history, and finds its place by
// their ids, so its own cost does not grow and a compacted history suits it too.
func stepping(steps []step, atOnce int) model.ChatFunc {
	calls := make([]model.Part, len(steps))
	for i, s := range steps {
		calls[i] = model.ToolCall{ID: strconv.Itoa(i), Name: s.tool, Arguments: s.arguments}
	}
	replies := map[int]model.Response{len(steps): replyOf(finalAnswer)}
	for i := 0; i < len(steps); i += atOnce {
		replies[i] = replyOf("", calls[i:min(i+atOnce, len(calls))]...)
	}
	return func(_ context.Context, req model.Request) (model.Response, error) {
		if len(req.Tools) == 0 { // a summary is wanted
			return replies[len(steps)], nil
		}
		next := 0
		for m := len(req.Messages) - 1; m >= 0 && req.Messages[m].Role == model.RoleTool; m-- {
			for _, part := range req.Messages[m].Parts {
				result, _ := part.(model.ToolResult)
				i, err := strconv.Atoi(result.CallID)
				if err != nil || !strings.Contains(result.Text, steps[i].result) {
					return model.Response{}, fmt.Errorf("call %q gave the wrong result: %.200q", result.CallID, result.Text)
				}
				next = max(next, i+1)
			}
		}
		return replies[next], nil
	}
}

// reading is a step for each of that many pages of [pageTool].
func reading(pages int) []step {
	steps := make([]step, pages)
	for i := range steps {
		steps[i] = step{toolName, fmt.Sprintf(`{"book":"manual","page":%d}`, i), pageOf(toolName, i)}
	}
	return steps
}

func pageTool(name string, options ...tool.Option) tool.Tool {
	return tool.New(name, toolDescription, func(_ context.Context, req pageRequest) (string, error) {
		return pageOf(name, req.Page), nil
	}, options...)
}

func pageOf(tool string, page int) string {
	return "Page " + strconv.Itoa(page) + " from " + tool + "."
}

func checkAnswer(res agent.Result, modelCalls int, err error) error {
	return expect(res.Usage.TotalTokens, modelCalls*tokensPerCall, expect(res.Output, finalAnswer, err))
}

// answers sets the task, and expects the answer to take that many model calls.
func (ask asking) answers(task agent.Task, modelCalls int) operation {
	task.Description = question
	return func(ctx context.Context) error {
		res, err := ask(ctx, task)
		return checkAnswer(res, modelCalls, err)
	}
}

// steppingVia has an agent take the steps, one in each turn.
func steppingVia(f *fixture, via way, cfg agent.Config, task agent.Task, steps ...step) (operation, error) {
	cfg.MaxTurns = len(steps) + 1
	ask, err := agentVia(f, via, stepping(steps, 1), cfg)
	return ask.answers(task, cfg.MaxTurns), err
}
