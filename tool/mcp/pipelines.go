package mcp

import (
	"context"
	"encoding/json"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/tool"
)

const getRun, cancelRun = "get_run", "cancel_run"

type runArguments struct {
	RunID string `json:"run_id"`
}

// work is what a served tool does. It returns the run to report on.
type work func(v visit, arguments json.RawMessage, tell func(string)) (serve.Report, error)

func (h *handler) tools() *sdk.Server {
	s := sdk.NewServer(implementation(), &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}})
	for _, p := range h.server.Pipelines() {
		name := fit(p.Name, maxNameBytes)
		if name == getRun || name == cancelRun {
			name = mark(name, maxNameBytes)
		}
		input, wrapped := inputSchema(p.InputSchema)
		s.AddTool(&sdk.Tool{Name: name, Title: p.Name, Description: p.Description, InputSchema: input, OutputSchema: answerSchema(p.OutputSchema)},
			h.answer(h.start(p.Name, wrapped)))
	}
	arguments, anyAnswer := tool.SchemaOf[runArguments](), answerSchema(json.RawMessage("{}"))
	s.AddTool(&sdk.Tool{
		Name: getRun, InputSchema: arguments.JSON(), OutputSchema: anyAnswer, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
		Description: "Gives the result of a run that another tool here has started, and waits a while for it if it is at work. It starts nothing and costs nothing.",
	}, h.answer(onRun(arguments, visit.await)))
	s.AddTool(&sdk.Tool{
		Name: cancelRun, InputSchema: arguments.JSON(), OutputSchema: anyAnswer, Annotations: &sdk.ToolAnnotations{IdempotentHint: true},
		Description: "Cancels a run that is at work or paused.",
	}, h.answer(onRun(arguments, func(v visit, id string, _ func(string)) (serve.Report, error) { return v.cancel(id) })))
	return s
}

func (h *handler) answer(do work) sdk.ToolHandler {
	return func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		arguments := req.Params.Arguments
		if len(arguments) == 0 || string(arguments) == "null" {
			arguments = json.RawMessage("{}")
		}
		report, err := do(ctx.Value(visitKey{}).(visit), arguments, progress(ctx, req))
		if err != nil {
			refusal := &sdk.CallToolResult{}
			refusal.SetError(h.server.Problem(err))
			return refusal, nil
		}
		return answerOf(&report).result(req.Params.Name == cancelRun)
	}
}

// progress returns nil if the caller has asked for none.
func progress(ctx context.Context, req *sdk.CallToolRequest) func(string) {
	token, told := req.Params.GetProgressToken(), 0.0
	if token == nil {
		return nil
	}
	return func(text string) {
		told++
		_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: told, Message: text}) // the caller has gone
	}
}

func unfit(detail string) error {
	return &serve.Problem{Status: http.StatusUnprocessableEntity, Detail: detail}
}

func onRun(schema *tool.Schema, do func(v visit, id string, tell func(string)) (serve.Report, error)) work {
	return func(v visit, arguments json.RawMessage, tell func(string)) (serve.Report, error) {
		var in runArguments
		if _, err := schema.Check(tool.Call{Arguments: string(arguments)}); err != nil {
			return serve.Report{}, unfit("invalid arguments: " + err.Error())
		}
		_ = json.Unmarshal(arguments, &in) // they have been checked
		return do(v, in.RunID, tell)
	}
}

func (h *handler) start(pipeline string, wrapped bool) work {
	return func(v visit, input json.RawMessage, tell func(string)) (serve.Report, error) {
		if wrapped {
			var in map[string]json.RawMessage
			if json.Unmarshal(input, &in) != nil || len(in) != 1 || in["input"] == nil {
				return serve.Report{}, unfit(`the tool takes one argument, "input"`)
			}
			input = in["input"]
		}
		request := requestOf(v.Caller().Subject, pipeline, input)
		started, err := v.begin(h.unheard.take(request), pipeline, input)
		if err != nil {
			return serve.Report{}, err
		}
		stop, forget := h.unheard.keepOnHangUp(v.connected, request, &started)
		defer stop()
		report, err := v.await(started.ID, tell)
		if v.wanted.Err() != nil {
			forget()
			return v.cancel(started.ID)
		} else if err != nil {
			return serve.Report{Run: started}, nil //nolint:nilerr // told of a failure, a model would start another
		}
		return report, nil
	}
}

// begin starts a run, unless there is an earlier one that nobody has cancelled.
func (v visit) begin(earlier *serve.Run, pipeline string, input json.RawMessage) (serve.Run, error) {
	// Once a run may exist, the caller must learn of it.
	ctx := context.WithoutCancel(v.serving)
	if earlier != nil {
		if now, err := v.Report(ctx, earlier.ID); err == nil && now.Status != run.Cancelled {
			return now.Run, nil
		}
	}
	return v.Start(ctx, pipeline, serve.StartRequest{Input: input})
}

// await returns the report of a run once that has ended or waits for a person, or the wait is over.
func (v visit) await(id string, tell func(string)) (report serve.Report, err error) {
	ctx, cancel := context.WithTimeout(v.serving, v.wait)
	defer cancel()
	defer context.AfterFunc(v.wanted, cancel)()
	if tell == nil {
		report, err = v.Wait(ctx, id)
	} else {
		report, err = v.Watch(ctx, id, 0, func(e serve.Event) {
			switch {
			case e.Kind == serve.RunStarted:
				tell("run " + id + " has started")
			case e.Replayed:
			case e.Kind == run.NodeStarted, e.Kind == run.NodeFinished, e.Kind == run.ToolStarted, e.Kind == run.ModelCalled:
				tell(string(e.Kind) + " " + e.Path)
			}
		})
	}
	if err != nil && ctx.Err() != nil && v.wanted.Err() == nil {
		return v.Report(context.WithoutCancel(ctx), id)
	}
	return report, err
}

// cancel does not wait for the run's undos.
func (v visit) cancel(id string) (serve.Report, error) {
	ctx := context.WithoutCancel(v.serving)
	if _, err := v.Cancel(ctx, id); err != nil {
		return serve.Report{}, err
	}
	return v.Report(ctx, id)
}
