package main

import (
	"context"
	"io"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/oteltrace"
)

// spanCounter stands where an exporter would, whose cost is not the framework's.
type spanCounter struct{ ended int }

func (*spanCounter) OnStart(context.Context, sdktrace.ReadWriteSpan) {}
func (c *spanCounter) OnEnd(sdktrace.ReadOnlySpan)                   { c.ended++ }
func (*spanCounter) Shutdown(context.Context) error                  { return nil }
func (*spanCounter) ForceFlush(context.Context) error                { return nil }

// tracedChain has the SDK of OpenTelemetry record every span and metric.
func tracedChain(f *fixture, via way, nodes int) (operation, error) {
	var spans spanCounter
	cfg := oteltrace.Config{
		TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(&spans)),
		MeterProvider:  sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())),
	}
	hooks, err := oteltrace.New(cfg)
	if err != nil {
		return nil, err
	}
	// Under fx, the application's host takes the place of this one.
	op, err := countingVia(f, via, nodes, increments(nodes, mesh.WithHost(run.NewHost(hooks))), oteltrace.Module(cfg))
	return func(ctx context.Context) error {
		spans.ended = 0
		err := op(ctx)
		return expect(spans.ended, nodes+1, err)
	}, err
}

// loggedChain encodes every event as JSON, at level debug.
func loggedChain(f *fixture, via way, nodes int) (operation, error) {
	entries := 0
	core := zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), zapcore.AddSync(io.Discard), zap.DebugLevel)
	logger := zap.New(core, zap.Hooks(func(zapcore.Entry) error {
		entries++
		return nil
	}))
	op, err := countingVia(f, via, nodes, increments(nodes), withLogger(logger))
	return func(ctx context.Context) error {
		entries = 0
		err := op(ctx)
		return expect(entries, 2*(nodes+1), err)
	}, err
}
