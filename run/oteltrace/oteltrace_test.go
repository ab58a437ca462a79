package oteltrace_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run/oteltrace"
	"github.com/agentmesh/agentmesh/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type traced struct {
	spans   []sdktrace.ReadOnlySpan
	metrics map[string]metricdata.Aggregation
	result  mesh.Result[string]
}

// record runs a pipeline with every kind of span, in which all text says SECRET.
func record(t *testing.T, content bool) traced {
	spans, reader := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	tracers := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	srv := openroutertest.Start(t)
	srv.Script(
		openroutertest.Call("SECRET", `{}`), openroutertest.Call("deploy", `{"To":"SECRET"}`),
		openroutertest.Call("delegate_to_helper", `{"task":"SECRET"}`), openroutertest.Call("look", `{"To":"SECRET"}`),
		openroutertest.Say("SECRET"), openroutertest.Say("SECRET"))
	work := func(ctx context.Context, in struct{ To string }) (string, error) {
		_, span := tracers.Tracer("app").Start(ctx, "own query")
		span.End()
		return in.To, nil
	}
	helper, err := agent.New(srv.Client(), agent.Config{Name: "helper", Tools: []tool.Tool{tool.New("look", "", work)}})
	require.NoError(t, err)
	lead, err := agent.New(srv.Client(), agent.Config{Name: "lead", Tools: []tool.Tool{tool.New("deploy", "", work)}, Delegates: []*agent.Agent{helper}})
	require.NoError(t, err)

	verifier := harness.Verifier{Name: "tests", Verify: func(context.Context, harness.Claim) error { return harness.Unverified("SECRET") }}
	declare := func(g *mesh.Graph[string]) {
		g.AddNode("work", node.Agent(lead,
			func(s string) agent.Task { return agent.Task{Description: s, Verifiers: []harness.Verifier{verifier}} },
			func(_ string, res agent.Result) string { return res.Output }))
		g.AddEdge(mesh.Start, "work")
		g.AddEdge("work", mesh.End)
	}
	var p *mesh.Pipeline[string]
	require.NoError(t, fx.New(fx.NopLogger, fxmodule.Module, fxmodule.Pipeline[string]("job", declare),
		fx.Provide(func() trace.TracerProvider { return tracers }),
		oteltrace.Module(oteltrace.Config{MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)), Content: content}),
		fx.Populate(fx.Annotate(&p, fx.ParamTags(`name:"job"`)))).Err())

	ctx, request := tracers.Tracer("app").Start(t.Context(), "request")
	res, err := p.Run(harness.WithPolicy(ctx, harness.Policy{Tools: []string{"look", "delegate_to_*"}}), "SECRET")
	request.End()
	require.ErrorAs(t, err, new(*harness.VerificationError))
	require.Len(t, spans.Ended(), len(spans.Started()))

	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &collected))
	metrics := map[string]metricdata.Aggregation{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		metrics[m.Name] = m.Data
	}
	return traced{spans.Ended(), metrics, res}
}

func value(span sdktrace.ReadOnlySpan, key attribute.Key) string {
	set := attribute.NewSet(span.Attributes()...)
	if v, ok := set.Value(key); ok {
		return v.String()
	}
	return ""
}

func (tr traced) tree(parent trace.SpanID, indent string) (text string) {
	for _, span := range tr.spans {
		if span.Parent().SpanID() == parent {
			line := strings.Fields(span.Name() + " " + value(span, "agentmesh.tool.allowed") + " " + value(span, "error.type"))
			text += indent + strings.Join(line, " ") + "\n" + tr.tree(span.SpanContext().SpanID(), indent+"  ")
		}
	}
	return text
}

func TestSpansNestAsTheWorkDoes(t *testing.T) {
	tr := record(t, false)
	require.Equal(t, `request
  invoke_workflow job unverified
    node work unverified
      invoke_agent lead unverified
        chat openai/gpt-5-mini
        execute_tool (invalid call) true _OTHER
        chat openai/gpt-5-mini
        execute_tool deploy false denied
        chat openai/gpt-5-mini
        delegate helper true
          invoke_agent helper
            chat openai/gpt-5-mini
            execute_tool look true
              own query
            chat openai/gpt-5-mini
        chat openai/gpt-5-mini
        verify tests unverified
`, tr.tree(trace.SpanID{}, ""))

	var calls model.USD
	for _, span := range tr.spans {
		switch value(span, "gen_ai.operation.name") {
		case "chat":
			calls, _ = calls.Add(model.MustUSD(value(span, "agentmesh.cost.usd")))
		case "invoke_workflow":
			require.Equal(t, tr.result.Usage.Cost.String(), value(span, "agentmesh.cost.usd"))
			require.Equal(t, span.SpanContext().TraceID().String(), tr.result.TraceID)
		}
	}
	require.Equal(t, tr.result.Usage.Cost, calls)
}

func TestMetrics(t *testing.T) {
	tr := record(t, false)
	var cost float64
	for _, point := range tr.metrics["agentmesh.cost"].(metricdata.Sum[float64]).DataPoints {
		cost += point.Value
	}
	require.InEpsilon(t, tr.result.Usage.Cost.Float64(), cost, 1e-9)
	var tokens int64
	for _, point := range tr.metrics["gen_ai.client.token.usage"].(metricdata.Histogram[int64]).DataPoints {
		tokens += point.Sum
	}
	require.EqualValues(t, tr.result.Usage.TotalTokens, tokens)
	var calls uint64
	for _, point := range tr.metrics["gen_ai.client.operation.duration"].(metricdata.Histogram[float64]).DataPoints {
		calls += point.Count
	}
	require.EqualValues(t, 6, calls)
}

func TestContentOnlyOnRequest(t *testing.T) {
	for _, content := range []bool{false, true} {
		tr := record(t, content)
		all := fmt.Sprint(tr.metrics)
		require.NotContains(t, all, "SECRET")
		for _, span := range tr.spans {
			all += fmt.Sprint(span.Name(), span.Attributes(), span.Status(), span.Events())
		}
		require.Equal(t, content, strings.Contains(all, "SECRET"))
	}
}
