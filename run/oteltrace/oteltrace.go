// Package oteltrace reports runs to OpenTelemetry.
//
// Each pipeline, node, map item, agent, model call, tool call, delegation,
// verification and undo is a span, nested as the work is, with the GenAI
// attributes, its cost and, for a tool, whether it was allowed. A span is current
// in the context of its work, so the spans of your own code nest within it.
// Tokens, cost and latency are metrics too.
//
// No prompt, answer, argument or error text is recorded unless you ask.
//
// Under fx, add [Module]. Otherwise pass what [New] returns to run.NewHost.
package oteltrace

import (
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentmesh/agentmesh/run"
)

const instrumentation = "github.com/agentmesh/agentmesh/run/oteltrace"

// Config says where to report. The zero value uses the global providers.
type Config struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	// Content adds the arguments and results of tools, and the text of errors and
	// of rejections, all of which may quote a prompt or an answer.
	Content bool
}

// New returns the hooks that report runs.
func New(cfg Config) (run.Hooks, error) {
	if cfg.TracerProvider == nil {
		cfg.TracerProvider = otel.GetTracerProvider()
	}
	if cfg.MeterProvider == nil {
		cfg.MeterProvider = otel.GetMeterProvider()
	}
	meters, err := newMeters(cfg.MeterProvider.Meter(instrumentation, metric.WithSchemaURL(semconv.SchemaURL)))
	if err != nil {
		return run.Hooks{}, err
	}
	r := &reporter{cfg.TracerProvider.Tracer(instrumentation, trace.WithSchemaURL(semconv.SchemaURL)), meters, cfg.Content}
	return run.Hooks{Start: r.start, Observe: r.observe}, nil
}
