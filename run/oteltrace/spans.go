package oteltrace

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

type reporter struct {
	tracer  trace.Tracer
	meters  meters
	content bool
}

// work is an open span. It is found by a key of its own, since the current span
// of a context may be the user's.
type work struct {
	span      trace.Span
	operation string
	ends      run.EventKind
	began     time.Time
}

type workKey struct{}

// operations has the GenAI name for the work that an event starts, where there
// is one, and the event that ends it.
var operations = map[run.EventKind]struct {
	name string
	ends run.EventKind
}{
	run.PipelineStarted:     {"invoke_workflow", run.PipelineFinished},
	run.AgentStarted:        {"invoke_agent", run.AgentFinished},
	run.ToolStarted:         {"execute_tool", run.ToolFinished},
	run.NodeStarted:         {"node", run.NodeFinished},
	run.ItemStarted:         {"item", run.ItemFinished},
	run.VerificationStarted: {"verify", run.VerificationFinished},
	run.UndoStarted:         {"undo", run.UndoFinished},
}

func (r *reporter) start(ctx context.Context, e run.Event) context.Context {
	op := operations[e.Kind]
	w := &work{operation: op.name, ends: op.ends, began: time.Now()}
	name := op.name + " " + e.Name
	switch {
	case e.Kind == run.ItemStarted:
		name = op.name // the index would make every name different
	case e.Kind == run.ToolStarted && len(e.Targets) > 0:
		w.operation, name = "delegate", "delegate "+e.Targets[0]
	}
	ctx, w.span = r.tracer.Start(ctx, name, trace.WithAttributes(startAttributes(ctx, &e, op.name)...))
	if id := w.span.SpanContext().TraceID(); id.IsValid() && (e.Kind == run.PipelineStarted || e.Kind == run.AgentStarted) {
		ctx = run.WithTraceID(ctx, id.String())
	}
	return context.WithValue(ctx, workKey{}, w)
}

func (r *reporter) observe(ctx context.Context, e run.Event) {
	w, _ := ctx.Value(workKey{}).(*work)
	switch {
	case w == nil:
	case e.Kind == w.ends:
		r.finish(ctx, w, &e)
	case e.Kind == run.ToolFinished:
		r.toolNotRun(ctx, &e)
	case e.Kind == run.ModelCalled:
		r.modelCall(ctx, &e)
	case e.Kind == run.CostSettled:
		r.meters.spend(ctx, &e)
		w.span.AddEvent(string(e.Kind), trace.WithAttributes(usageAttributes(e.Usage)...))
	case e.Kind == run.Routed, e.Kind == run.Retrying, e.Kind == run.NodeSkipped, e.Kind == run.DraftWithdrawn:
		w.span.AddEvent(string(e.Kind), trace.WithAttributes(r.noteAttributes(&e)...))
	}
}

func (r *reporter) finish(ctx context.Context, w *work, e *run.Event) {
	r.meters.finished(ctx, w, e)
	if w.span.IsRecording() {
		w.span.SetAttributes(usageAttributes(e.Usage)...)
		if e.Kind == run.ToolFinished {
			w.span.SetAttributes(r.toolAttributes(e)...)
		}
		r.fail(w.span, e.Err)
	}
	w.span.End()
}

// toolNotRun gives a call that never came to the gate a span of no length.
func (r *reporter) toolNotRun(ctx context.Context, e *run.Event) {
	started := *e
	// The name may be whatever a model made up.
	if e.Status == model.ToolInvalid && !r.content {
		started.Name = "(invalid call)"
	}
	started.Kind = run.ToolStarted
	ctx = r.start(ctx, started)
	started.Kind = run.ToolFinished
	r.finish(ctx, ctx.Value(workKey{}).(*work), &started)
}

func (r *reporter) modelCall(ctx context.Context, e *run.Event) {
	x := e.Exchange
	r.meters.modelCall(ctx, e)
	_, span := r.tracer.Start(ctx, x.Operation+" "+x.Requested, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(x.Began),
		trace.WithAttributes(modelAttributes(e)...))
	if span.IsRecording() {
		span.SetAttributes(runID.String(e.RunID), path.String(e.Path), semconv.GenAIResponseID(x.ID),
			semconv.GenAIUsageInputTokens(e.Usage.PromptTokens), semconv.GenAIUsageOutputTokens(e.Usage.CompletionTokens),
			semconv.GenAIUsageCacheReadInputTokens(e.Usage.CachedTokens), semconv.GenAIUsageCacheCreationInputTokens(e.Usage.CacheWriteTokens))
		if x.FinishReason != "" {
			span.SetAttributes(semconv.GenAIResponseFinishReasons(string(x.FinishReason)))
		}
		span.SetAttributes(usageAttributes(e.Usage)...)
		r.fail(span, e.Err)
	}
	span.End()
}

func (r *reporter) fail(span trace.Span, err error) {
	if err == nil {
		return
	}
	kind := errorType(err)
	span.SetAttributes(kind)
	if r.content {
		span.SetStatus(codes.Error, err.Error())
	} else {
		span.SetStatus(codes.Error, kind.Value.AsString())
	}
}

func (r *reporter) noteAttributes(e *run.Event) []attribute.KeyValue {
	attrs := []attribute.KeyValue{name.String(e.Name)}
	if len(e.Targets) > 0 {
		attrs = append(attrs, attribute.StringSlice("agentmesh.targets", e.Targets))
	}
	if e.Err != nil {
		attrs = append(attrs, errorType(e.Err))
	}
	if r.content && e.Text != "" {
		attrs = append(attrs, attribute.String("agentmesh.reason", e.Text))
	}
	return attrs
}
