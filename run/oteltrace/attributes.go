package oteltrace

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const (
	runID     = attribute.Key("agentmesh.run.id")
	path      = attribute.Key("agentmesh.path")
	name      = attribute.Key("agentmesh.name")
	operation = attribute.Key("agentmesh.operation")
	allowed   = attribute.Key("agentmesh.tool.allowed")
)

func startAttributes(ctx context.Context, e *run.Event, op string) []attribute.KeyValue {
	attrs := []attribute.KeyValue{runID.String(e.RunID), path.String(e.Path)}
	genAI := semconv.GenAIOperationNameKey.String(op)
	switch e.Kind {
	case run.PipelineStarted:
		attrs = append(attrs, genAI, semconv.GenAIWorkflowName(e.Name))
	case run.AgentStarted:
		attrs = append(attrs, genAI, semconv.GenAIAgentName(e.Name))
	case run.ToolStarted:
		return append(attrs, genAI, semconv.GenAIToolName(e.Name), semconv.GenAIToolCallID(e.Call.ID))
	default:
		return attrs
	}
	if id, ok := harness.IdentityOf(ctx); ok {
		attrs = append(attrs, attribute.String("agentmesh.identity.subject", id.Subject), attribute.String("agentmesh.identity.agent", id.Agent))
	}
	return attrs
}

// usageAttributes has the cost as exact text. GenAI's own token attributes stand
// only on model calls, so that a backend which adds them up counts each once.
func usageAttributes(u model.Usage) []attribute.KeyValue {
	if u == (model.Usage{}) {
		return nil
	}
	return []attribute.KeyValue{
		attribute.String("agentmesh.cost.usd", u.Cost.String()), attribute.Int("agentmesh.cost.unpriced_calls", u.UnpricedCalls),
		attribute.Int("agentmesh.model_calls", u.ModelCalls), attribute.Int("agentmesh.tokens", u.TotalTokens),
	}
}

func modelAttributes(e *run.Event) []attribute.KeyValue {
	attrs := []attribute.KeyValue{semconv.GenAIResponseModel(e.Name)}
	if x := e.Exchange; x != nil {
		attrs = append(attrs, semconv.GenAIOperationNameKey.String(x.Operation), semconv.GenAIRequestModel(x.Requested),
			semconv.GenAIProviderNameKey.String(cmp.Or(strings.ToLower(x.Provider), "unknown")))
	}
	if e.Agent != "" {
		attrs = append(attrs, semconv.GenAIAgentName(e.Agent))
	}
	return attrs
}

func (r *reporter) toolAttributes(e *run.Event) []attribute.KeyValue {
	attrs := []attribute.KeyValue{
		allowed.Bool(e.Status != model.ToolDenied), attribute.String("agentmesh.tool.status", cmp.Or(string(e.Status), "ok")),
	}
	if r.content {
		attrs = append(attrs, semconv.GenAIToolCallArgumentsKey.String(e.Call.Arguments), semconv.GenAIToolCallResultKey.String(e.Text))
	}
	return attrs
}

// errorType puts an error into one of a few classes, with none of its text.
func errorType(err error) attribute.KeyValue {
	class := "_OTHER"
	failed, isModels := errors.AsType[*model.Error](err)
	switch {
	case is[*harness.BudgetError](err):
		class = "budget"
	case is[*harness.DeniedError](err):
		class = "denied"
	case is[*harness.VerificationError](err):
		class = "unverified"
	case is[*guardrail.ViolationError](err):
		class = "guardrail"
	case is[*run.PanicError](err):
		class = "panic"
	case isModels:
		class = strings.ReplaceAll(string(failed.Kind), " ", "_")
	case errors.Is(err, context.DeadlineExceeded):
		class = "timed_out"
	case errors.Is(err, context.Canceled):
		class = "cancelled"
	}
	return semconv.ErrorTypeKey.String(class)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
