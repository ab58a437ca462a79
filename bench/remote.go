package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

// remote is a dialogue whose model is behind HTTP.
type remote struct {
	Turns, PageBytes int
	// Latency is how long the model takes over each reply.
	Latency time.Duration
	// HTTP2 has the server speak that over TLS, as the real service does.
	HTTP2 bool
}

func (r remote) dialogue() dialogue { return newDialogue(r.Turns, r.PageBytes) }

func (r remote) entries() []entry {
	return []entry{{"agentmesh", r.agentmesh}, {"fantasy", r.fantasy}, {"go-openai", r.bare}}
}

func (r remote) agentmesh(f *fixture) (operation, error) {
	client, err := meshClient(f, job{Dialogue: &r})
	if err != nil {
		return nil, err
	}
	return r.dialogue().meshAgent(client)
}

func (r remote) fantasy(f *fixture) (operation, error) {
	client, err := fantasyClient(f, job{Dialogue: &r})
	if err != nil {
		return nil, err
	}
	return r.dialogue().fantasyAgent(client), nil
}

// bare is the loop that one would write by hand. It does much less: it has no
// validation, cost, retry, events or recovery from a panic.
func (r remote) bare(f *fixture) (operation, error) {
	d := r.dialogue()
	tools := []openai.Tool{{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
		Name:        toolName,
		Description: toolDescription,
		Parameters: json.RawMessage(
			`{"type":"object","properties":{"book":{"type":"string"},"page":{"type":"integer"}},"required":["book","page"]}`),
	}}}
	client, err := bareClient(f, job{Dialogue: &r})
	return func(ctx context.Context) error {
		messages := []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: question}}
		tokens := 0
		for range d.modelCalls() {
			resp, err := client.CreateChatCompletion(ctx, openai.ChatCompletionRequest{Model: modelID, Messages: messages, Tools: tools})
			if err := expect(len(resp.Choices), 1, err); err != nil {
				return err
			}
			tokens += resp.Usage.TotalTokens
			reply := resp.Choices[0].Message
			if len(reply.ToolCalls) == 0 {
				return d.check(reply.Content, tokens, nil)
			}
			messages = append(messages, reply)
			for _, call := range reply.ToolCalls {
				page, err := d.readJSON(ctx, call.Function.Arguments)
				if err != nil {
					return err
				}
				messages = append(messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: page})
			}
		}
		return errors.New("the model never answered")
	}, err
}

func (d dialogue) readJSON(ctx context.Context, arguments string) (string, error) {
	var req pageRequest
	if err := json.Unmarshal([]byte(arguments), &req); err != nil {
		return "", err
	}
	return d.read(ctx, req)
}
