package openrouter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

// Completer returns the client for the legacy completions, which is also [model.Capable]
// and [model.Streaming]. A budget treats a call as a chat of one message.
func (c *Client) Completer() model.Completer {
	return piecemeal[model.CompletionRequest, model.Completion]{immediate[model.CompletionRequest, model.Completion]{
		endpoint[model.CompletionRequest, model.Completion]{
			Client: c, name: "text_completion", prepare: c.prepareCompletion,
			receipt: func(r *model.Completion) *model.Receipt { return &r.Receipt },
		},
		c.listed(model.ModalityText, func(_ catalog.Model, can *model.Capabilities) {
			maps.DeleteFunc(can.Inputs, func(kind model.Modality, _ []model.Source) bool { return kind != model.ModalityText })
		}),
	}}
}

// completionOptions are the fields of model.Options that need no chat.
var completionOptions = []string{
	"Fallbacks", "MaxTokens", "Temperature", "TopP", "TopK", "MinP", "TopA", "FrequencyPenalty", "PresencePenalty",
	"RepetitionPenalty", "Seed", "Stop", "LogitBias", "Reasoning", "User", "Extra",
}

func checkCompletion(req *model.CompletionRequest) error {
	if req.Prompt == "" {
		return errors.New("the Prompt is empty")
	}
	for field, value := range reflect.ValueOf(req.Options).Fields() {
		if !value.IsZero() && !slices.Contains(completionOptions, field.Name) {
			return failure(model.ErrUnsupported, "the option %s is only for a chat", field.Name)
		}
	}
	for key := range req.Extra {
		if strings.EqualFold(key, "prompt") {
			return errors.New(`the key "prompt" in Extra has a field of its own; set that instead`)
		}
	}
	return nil
}

func (c *Client) prepareCompletion(ctx context.Context, req model.CompletionRequest) (*order[model.Completion], error) {
	chat := c.withDefaults(&model.Request{
		Model: req.Model, Messages: []model.Message{model.User(req.Prompt)}, Routing: req.Routing, Options: req.Options,
	})
	if err := cmp.Or(checkRequest(chat), checkCompletion(&req)); err != nil {
		return nil, invalid(err)
	}
	if err := c.preflight(ctx, chat); err != nil {
		return nil, err
	}
	return &order[model.Completion]{model: chat.Model, chat: chat, exchange: func(ctx context.Context, t *trip[model.Completion]) error {
		payload, err := encodeCompletion(t.chat, req.Prompt, t.listener != nil)
		if err != nil {
			return invalid(err)
		}
		r, err := t.post(ctx, c, c.base.JoinPath("completions").String(), payload, t.listener != nil)
		if err != nil {
			return err
		}
		defer r.close()
		return (&continuation{trip: t, reply: r}).read()
	}}, nil
}

func encodeCompletion(chat *model.Request, prompt string, stream bool) (body, error) {
	var out bytes.Buffer
	if err := wirejson.Write(&out, &struct {
		wireRequest
		Prompt string `json:"prompt"`
	}{newWireRequest(chat, stream), prompt}); err != nil {
		return nil, err
	}
	object, err := addExtra(out.Bytes(), chat.Extra)
	return body{object}, err
}

// continuationChunk is a plain response or one event of a stream.
type continuationChunk struct {
	signature
	Choices []struct {
		Text               string             `json:"text"`
		Reasoning          string             `json:"reasoning"`
		FinishReason       model.FinishReason `json:"finish_reason"`
		NativeFinishReason string             `json:"native_finish_reason"`
		Error              *wireError         `json:"error"`
	} `json:"choices"`
}

// continuation accumulates one attempt.
type continuation struct {
	*trip[model.Completion]
	reply           *reply
	text, reasoning strings.Builder
	failed          error
}

func (c *continuation) read() (err error) {
	if c.reply.isEventStream() {
		err = readEventsOf(c.reply, c.reply, c.add)
	} else {
		var whole continuationChunk
		if err = readAnswer(c.reply, c.reply, &whole); err == nil {
			err = c.add(&whole)
		}
	}
	c.result.Text, c.result.Reasoning = c.text.String(), c.reasoning.String()
	switch err = cmp.Or(c.failed, err); {
	case err != nil:
		return err
	case c.result.FinishReason == model.FinishError:
		return failure(model.ErrUnavailable, "the provider failed while answering, and gave no reason")
	case c.result.FinishReason == "" && c.result.Text == "":
		return noAnswer("answer")
	}
	return nil
}

func (c *continuation) add(chunk *continuationChunk) error {
	if len(chunk.Choices) > 0 {
		chunk.Error = cmp.Or(chunk.Error, chunk.Choices[0].Error)
	}
	reported := chunk.sign(&c.result.Receipt)
	if c.failed != nil {
		return nil
	}
	c.reply.progress()
	if c.failed = reported; reported != nil {
		// What the failed answer cost may be just behind its error.
		c.reply.patience = drainTimeout
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice, outcome := chunk.Choices[0], &c.result.Outcome
	if outcome.FinishReason != model.FinishError {
		outcome.FinishReason = cmp.Or(choice.FinishReason, outcome.FinishReason)
	}
	outcome.NativeFinishReason = cmp.Or(choice.NativeFinishReason, outcome.NativeFinishReason)
	c.text.WriteString(choice.Text)
	c.reasoning.WriteString(choice.Reasoning)
	if choice.Text == "" {
		return nil
	}
	return c.show(model.Piece[model.Completion]{Text: choice.Text})
}
