package main

import (
	"context"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

func (d dialogue) agentmesh(*fixture) (operation, error) {
	usage := model.Usage{ModelCalls: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: tokensPerCall, Cost: model.MustUSD("0.0001")}
	chat := meshModel{script(d, func(id, arguments string) *model.Response {
		call := model.ToolCall{ID: id, Name: toolName, Arguments: arguments}
		return &model.Response{Message: model.Assistant("", call), Usage: usage}
	}, &model.Response{Message: model.Assistant(finalAnswer), Usage: usage})}

	return d.meshAgent(chat)
}

func (d dialogue) meshAgent(chat model.Chat) (operation, error) {
	a, err := agent.New(chat, agent.Config{
		Tools:    []tool.Tool{tool.New(toolName, toolDescription, d.read)},
		MaxTurns: d.modelCalls(),
	})
	return func(ctx context.Context) error {
		res, err := a.Run(ctx, agent.Task{Description: question})
		return expect(res.Usage.ModelCalls, d.modelCalls(), d.check(res.Output, res.Usage.TotalTokens, err))
	}, err
}

type meshModel struct{ replies[*model.Response] }

func (m meshModel) Complete(_ context.Context, req model.Request) (model.Response, error) {
	latest, _ := req.Messages[len(req.Messages)-1].Parts[0].(model.ToolResult)
	reply, err := m.next(len(req.Messages), latest.Text)
	if err != nil {
		return model.Response{}, err
	}
	return *reply, nil
}
