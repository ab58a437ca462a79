package oteltrace

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// The buckets that the GenAI conventions advise.
var (
	secondBuckets = metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92)
	tokenBuckets  = metric.WithExplicitBucketBoundaries(1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216, 67108864)
)

type meters struct {
	tokens            metric.Int64Histogram
	latency, duration metric.Float64Histogram
	cost              metric.Float64Counter
	unpriced          metric.Int64UpDownCounter
}

func newMeters(meter metric.Meter) (m meters, err error) {
	var errs [5]error
	m.tokens, errs[0] = meter.Int64Histogram("gen_ai.client.token.usage", metric.WithUnit("{token}"), tokenBuckets,
		metric.WithDescription("Input and output tokens of a model call."))
	m.latency, errs[1] = meter.Float64Histogram("gen_ai.client.operation.duration", metric.WithUnit("s"), secondBuckets,
		metric.WithDescription("Duration of one attempt of a model call."))
	m.duration, errs[2] = meter.Float64Histogram("agentmesh.duration", metric.WithUnit("s"), secondBuckets,
		metric.WithDescription("Duration of pipelines, nodes, agents, tools and verifications."))
	m.cost, errs[3] = meter.Float64Counter("agentmesh.cost", metric.WithUnit("{USD}"),
		metric.WithDescription("Billed cost of model calls."))
	m.unpriced, errs[4] = meter.Int64UpDownCounter("agentmesh.unpriced_calls", metric.WithUnit("{call}"),
		metric.WithDescription("Model calls whose cost is not in agentmesh.cost."))
	return m, errors.Join(errs[:]...)
}

func (m meters) modelCall(ctx context.Context, e *run.Event) {
	m.spend(ctx, e)
	attrs := slices.Clip(modelAttributes(e))
	if u := e.Usage; u.PromptTokens+u.CompletionTokens > 0 {
		m.tokens.Record(ctx, int64(u.PromptTokens), metric.WithAttributes(append(attrs, semconv.GenAITokenTypeInput)...))
		m.tokens.Record(ctx, int64(u.CompletionTokens), metric.WithAttributes(append(attrs, semconv.GenAITokenTypeOutput)...))
	}
	if e.Err != nil {
		attrs = append(attrs, errorType(e.Err))
	}
	m.latency.Record(ctx, time.Since(e.Exchange.Began).Seconds(), metric.WithAttributes(attrs...))
}

func (m meters) spend(ctx context.Context, e *run.Event) {
	attrs := metric.WithAttributes(semconv.GenAIResponseModel(e.Name), semconv.GenAIAgentName(e.Agent))
	m.cost.Add(ctx, e.Usage.Cost.Float64(), attrs)
	if n := e.Usage.UnpricedCalls; n != 0 {
		m.unpriced.Add(ctx, int64(n), attrs)
	}
}

func (m meters) finished(ctx context.Context, w *work, e *run.Event) {
	attrs := []attribute.KeyValue{operation.String(w.operation)}
	// Indexes, and names that a model made up, would be series without end.
	if e.Kind != run.ItemFinished && e.Status != model.ToolInvalid {
		attrs = append(attrs, name.String(e.Name))
	}
	if e.Kind == run.ToolFinished {
		attrs = append(attrs, allowed.Bool(e.Status != model.ToolDenied))
	}
	if e.Err != nil {
		attrs = append(attrs, errorType(e.Err))
	}
	m.duration.Record(ctx, time.Since(w.began).Seconds(), metric.WithAttributes(attrs...))
}
