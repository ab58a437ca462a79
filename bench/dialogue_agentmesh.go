package main

import (
	"context"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

func (d dialogue) agentmesh(context.Context) (operation, error) {
	usage := model.Usage{ModelCalls: 1, PromptTokens: 10, CompletionTokens: 5, TotalTokens: 15, Cost: model.MustUSD("0.0001")}
	chat := meshModel{script(d, func(id, arguments string) *model.Response {
		call := model.ToolCall{ID: id, Name: toolName, Arguments: arguments}
		return &model.Response{Message: model.Assistant("", call), Usage: usage}
	}, &model.Response{Message: model.Assistant(finalAnswer), Usage: usage})}

	a, err := agent.New(chat, agent.Config{
		Tools:    []tool.Tool{tool.New(toolName, toolDescription, d.read)},
		MaxTurns: len(chat.turns),
	})
	return func(ctx context.Context) error {
		res, err := a.Run(ctx, agent.Task{Description: question})
		return expect(res.Usage.ModelCalls, len(chat.turns), expect(res.Output, finalAnswer, err))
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
