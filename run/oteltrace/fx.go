package oteltrace

import (
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/run"
)

// Module reports every run of an application that uses fxmodule. A provider that
// cfg leaves out is the application's, if it has one, and else the global one.
func Module(cfg Config) fx.Option {
	return fxmodule.Hooks(func(p providers) (run.Hooks, error) {
		own := cfg
		if own.TracerProvider == nil {
			own.TracerProvider = p.Tracers
		}
		if own.MeterProvider == nil {
			own.MeterProvider = p.Meters
		}
		return New(own)
	})
}

type providers struct {
	fx.In
	Tracers trace.TracerProvider `optional:"true"`
	Meters  metric.MeterProvider `optional:"true"`
}
