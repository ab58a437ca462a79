package main

import (
	"context"

	"charm.land/fantasy"
)

func (d dialogue) fantasy(*fixture) (operation, error) {
	respond := func(content fantasy.Content, reason fantasy.FinishReason) *fantasy.Response {
		usage := fantasy.Usage{InputTokens: 10, OutputTokens: 5, TotalTokens: tokensPerCall}
		return &fantasy.Response{Content: fantasy.ResponseContent{content}, FinishReason: reason, Usage: usage}
	}
	chat := &fantasyModel{replies: script(d, func(id, arguments string) *fantasy.Response {
		return respond(fantasy.ToolCallContent{ToolCallID: id, ToolName: toolName, Input: arguments}, fantasy.FinishReasonToolCalls)
	}, respond(fantasy.TextContent{Text: finalAnswer}, fantasy.FinishReasonStop))}

	return d.fantasyAgent(chat), nil
}

func (d dialogue) fantasyAgent(chat fantasy.LanguageModel) operation {
	a := fantasy.NewAgent(chat, fantasy.WithTools(fantasy.NewAgentTool(toolName, toolDescription,
		func(ctx context.Context, req pageRequest, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
			page, err := d.read(ctx, req)
			return fantasy.NewTextResponse(page), err
		})))
	return func(ctx context.Context) error {
		res, err := a.Generate(ctx, fantasy.AgentCall{Prompt: question})
		if err != nil {
			return err
		}
		return d.check(res.Response.Content.Text(), int(res.TotalUsage.TotalTokens), nil)
	}
}

type fantasyModel struct {
	fantasy.LanguageModel // nil: the workload calls no other method
	replies[*fantasy.Response]
}

func (m *fantasyModel) Generate(_ context.Context, call fantasy.Call) (*fantasy.Response, error) {
	latest, _ := call.Prompt[len(call.Prompt)-1].Content[0].(fantasy.ToolResultPart)
	output, _ := latest.Output.(fantasy.ToolResultOutputContentText)
	return m.next(len(call.Prompt), output.Text)
}

func (*fantasyModel) Provider() string { return "bench" }
func (*fantasyModel) Model() string    { return "scripted" }
