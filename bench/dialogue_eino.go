package main

import (
	"context"
	"errors"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"
)

// eino uses the ReAct agent, which has no event stream or session to pay for,
// unlike that of its adk package. It does not add up the tokens.
func (d dialogue) eino(f *fixture) (operation, error) {
	meta := &schema.ResponseMeta{Usage: &schema.TokenUsage{PromptTokens: 10, CompletionTokens: 5, TotalTokens: tokensPerCall}}
	chat := &einoModel{script(d, func(id, arguments string) *schema.Message {
		call := schema.ToolCall{ID: id, Type: "function", Function: schema.FunctionCall{Name: toolName, Arguments: arguments}}
		return &schema.Message{Role: schema.Assistant, ToolCalls: []schema.ToolCall{call}, ResponseMeta: meta}
	}, &schema.Message{Role: schema.Assistant, Content: finalAnswer, ResponseMeta: meta})}

	read, err := utils.InferTool(toolName, toolDescription, d.read)
	if err != nil {
		return nil, err
	}
	a, err := react.NewAgent(f.ctx, &react.AgentConfig{
		ToolCallingModel: chat,
		ToolsConfig:      compose.ToolsNodeConfig{Tools: []tool.BaseTool{read}, ExecuteSequentially: true},
		MaxStep:          2 * len(chat.turns),
	})
	return func(ctx context.Context) error {
		answer, err := a.Generate(ctx, []*schema.Message{schema.UserMessage(question)})
		if err != nil {
			return err
		}
		return expect(answer.Content, finalAnswer, nil)
	}, err
}

type einoModel struct{ replies[*schema.Message] }

func (m *einoModel) Generate(_ context.Context, messages []*schema.Message, _ ...model.Option) (*schema.Message, error) {
	return m.next(len(messages), messages[len(messages)-1].Content)
}

func (*einoModel) Stream(context.Context, []*schema.Message, ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	return nil, errors.ErrUnsupported
}

func (m *einoModel) WithTools([]*schema.ToolInfo) (model.ToolCallingChatModel, error) { return m, nil }

// IsCallbacksEnabled spares the model Eino's callback wrapper, as Eino's own
// models do.
func (*einoModel) IsCallbacksEnabled() bool { return true }
