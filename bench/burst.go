package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"charm.land/fantasy"
	openai "github.com/sashabaranov/go-openai"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/run"
)

// burst streams one answer whose chunks are all there at once. The caller sees
// each piece of text, and then the whole answer and its usage.
type burst struct{ Chunks int }

func (b burst) entries() []entry {
	return []entry{{"agentmesh", b.agentmesh}, {"fantasy", b.fantasy}, {"go-openai", b.bare}}
}

func (b burst) pieces() []string {
	pieces := make([]string, b.Chunks)
	for i := range pieces {
		pieces[i] = fmt.Sprintf(" w%d", i)
	}
	return pieces
}

func (b burst) handler() http.HandlerFunc {
	stream := wireStream(b.pieces())
	return func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil || !bytes.Contains(body, []byte(question)) || !bytes.Contains(body, []byte(`"stream":true`)) {
			refuse(w, errors.New("the request does not ask the question as a stream"))
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(stream) // the client reports a reply that it did not get
	}
}

// listener checks the pieces of an answer as they come, without allocating.
type listener struct {
	want  string
	heard int
	stray bool
}

func (b burst) listener() listener { return listener{want: strings.Join(b.pieces(), "")} }

func (l *listener) hear(piece string) {
	if strings.HasPrefix(l.want[l.heard:], piece) {
		l.heard += len(piece)
	} else {
		l.stray = true
	}
}

func (l *listener) check(answer string, tokens int) error {
	if l.stray || l.heard != len(l.want) || answer != l.want {
		return fmt.Errorf("of %d bytes, %d came in order, and the answer is %.80q", len(l.want), l.heard, answer)
	}
	return expect(tokens, tokensPerCall, nil)
}

func (b burst) agentmesh(f *fixture) (operation, error) {
	client, err := meshClient(f, job{Burst: &b})
	if err != nil {
		return nil, err
	}
	fresh := b.listener()
	a, err := agent.New(client, agent.Config{})
	return func(ctx context.Context) error {
		l := fresh
		var res agent.Result
		for event, err := range a.Stream(ctx, agent.Task{Description: question}) {
			switch {
			case err != nil:
				return err
			case event.Kind == run.TextDelta:
				l.hear(event.Text)
			case event.Kind == run.Done:
				res, _ = agent.ResultOf(event)
			}
		}
		return l.check(res.Output, res.Usage.TotalTokens)
	}, err
}

// fantasy does less: it calls back with the text alone, where an event of
// agentmesh has a number, a run and a path.
func (b burst) fantasy(f *fixture) (operation, error) {
	client, err := fantasyClient(f, job{Burst: &b})
	if err != nil {
		return nil, err
	}
	fresh := b.listener()
	a := fantasy.NewAgent(client)
	return func(ctx context.Context) error {
		l := fresh
		res, err := a.Stream(ctx, fantasy.AgentStreamCall{Prompt: question, OnTextDelta: func(_, text string) error {
			l.hear(text)
			return nil
		}})
		if err != nil {
			return err
		}
		return l.check(res.Response.Content.Text(), int(res.TotalUsage.TotalTokens))
	}, nil
}

// bare does much less: it gathers only text, and would not notice a cut stream.
func (b burst) bare(f *fixture) (operation, error) {
	fresh := b.listener()
	client, err := bareClient(f, job{Burst: &b})
	return func(ctx context.Context) error {
		stream, err := client.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{
			Model:    modelID,
			Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: question}},
		})
		if err != nil {
			return err
		}
		defer stream.Close()
		l, tokens := fresh, 0
		var answer strings.Builder
		for {
			chunk, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return l.check(answer.String(), tokens)
			}
			if err != nil {
				return err
			}
			for _, choice := range chunk.Choices {
				l.hear(choice.Delta.Content)
				answer.WriteString(choice.Delta.Content)
			}
			if chunk.Usage != nil {
				tokens = chunk.Usage.TotalTokens
			}
		}
	}, err
}
