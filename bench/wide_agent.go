package main

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// toolsAgent has many tools. Its model calls the last, and then answers.
func toolsAgent(f *fixture, size int) (*agent.Agent, error) {
	client, err := meshClient(f, job{Bulky: &bulky{Tools: size}})
	if err != nil {
		return nil, err
	}
	tools := make([]tool.Tool, size)
	for i := range tools {
		name := toolName
		if i < size-1 {
			name += strconv.Itoa(i)
		}
		tools[i] = tool.New(name, toolDescription, func(_ context.Context, req pageRequest) (string, error) {
			return pageOf(name, req.Page), nil
		})
	}
	return agent.New(client, agent.Config{Tools: tools})
}

func pageOf(tool string, page int) string {
	return "Page " + strconv.Itoa(page) + " from " + tool + "."
}

func checkAnswer(res agent.Result, modelCalls int, err error) error {
	return expect(res.Usage.TotalTokens, modelCalls*tokensPerCall, expect(res.Output, finalAnswer, err))
}

func toolsRun(f *fixture, size int) (operation, error) {
	a, err := toolsAgent(f, size)
	return func(ctx context.Context) error {
		res, err := a.Run(ctx, agent.Task{Description: question})
		return checkAnswer(res, 2, err)
	}, err
}

func toolsStream(f *fixture, size int) (operation, error) {
	a, err := toolsAgent(f, size)
	return func(ctx context.Context) error {
		var heard strings.Builder
		for event, err := range a.Stream(ctx, agent.Task{Description: question}) {
			switch {
			case err != nil:
				return err
			case event.Kind == run.TextDelta:
				heard.WriteString(event.Text)
			case event.Kind == run.Done:
				res, _ := agent.ResultOf(event)
				return checkAnswer(res, 2, expect(heard.String(), finalAnswer, nil))
			}
		}
		return errors.New("the stream ended without a result")
	}, err
}

// attachment sends a file with the question.
func attachment(f *fixture, kilobytes int) (operation, error) {
	b := bulky{FileBytes: 1000 * kilobytes}
	client, err := meshClient(f, job{Bulky: &b})
	if err != nil {
		return nil, err
	}
	file := model.File{Name: "manual.pdf", Media: model.Media{MIME: "application/pdf", Data: b.file()}}
	a, err := agent.New(client, agent.Config{})
	return func(ctx context.Context) error {
		res, err := a.Run(ctx, agent.Task{Description: question, Attachments: []model.Part{file}})
		return checkAnswer(res, 1, err)
	}, err
}
