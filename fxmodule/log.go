package fxmodule

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// LogContent adds to the logs what may quote a prompt or an answer: the
// arguments, results and errors of tools, the reasons of guardrails, and the
// words of providers.
func LogContent() fx.Option { return fx.Supply(logContent(true)) }

type logContent bool

type logParams struct {
	fx.In
	Logger  *zap.Logger `optional:"true"`
	Content logContent  `optional:"true"`
}

func (p logParams) hooks() []run.Hooks {
	if p.Logger == nil {
		return nil
	}
	return []run.Hooks{{Observe: logger{p.Logger.Named("agentmesh"), bool(p.Content)}.observe}}
}

func (p logParams) adoptionFailed(runID string, err error) {
	if p.Logger != nil {
		text := logger{content: bool(p.Content)}.describe(&run.Event{Err: err})
		p.Logger.Named("agentmesh").Warn("adoption_failed", zap.String("run_id", runID), zap.String("error", text))
	}
}

type logger struct {
	log     *zap.Logger
	content bool
}

func levelOf(e *run.Event) zapcore.Level {
	whole := e.Kind == run.PipelineFinished || e.Kind == run.AgentFinished
	switch {
	case whole && (e.Err == nil || errors.Is(e.Err, run.ErrPaused)):
		return zap.InfoLevel
	case e.Err == nil || errors.Is(e.Err, run.ErrPaused) || !whole && errors.Is(e.Err, run.ErrStopped):
		return zap.DebugLevel
	case e.Kind == run.PipelineFinished && !errors.Is(e.Err, context.Canceled) && !errors.Is(e.Err, run.ErrStopped):
		return zap.ErrorLevel
	}
	return zap.WarnLevel
}

func (l logger) observe(_ context.Context, e run.Event) {
	entry := l.log.Check(levelOf(&e), string(e.Kind))
	if entry == nil {
		return
	}
	fields := []zap.Field{zap.String("run_id", e.RunID), zap.String("path", e.Path), zap.String("name", e.Name)}
	if u := e.Usage; u.ModelCalls > 0 || e.Kind == run.PipelineFinished || e.Kind == run.AgentFinished {
		fields = append(fields, zap.String("cost_usd", u.Cost.String()), zap.Int("unpriced_calls", u.UnpricedCalls),
			zap.Int("model_calls", u.ModelCalls), zap.Int("tokens", u.TotalTokens))
	}
	if e.GenerationID != "" {
		fields = append(fields, zap.String("generation_id", e.GenerationID))
	}
	if e.Err != nil {
		fields = append(fields, zap.String("error", l.describe(&e)))
	}
	if crash, ok := errors.AsType[*run.PanicError](e.Err); ok {
		fields = append(fields, zap.ByteString("panic_stack", crash.Stack))
	}
	if l.content && e.Call.Arguments != "" {
		fields = append(fields, zap.String("arguments", e.Call.Arguments))
	}
	if l.content && e.Text != "" {
		fields = append(fields, zap.String("text", e.Text))
	}
	entry.Write(fields...)
}

// describe words the event's error without the parts that may quote content.
func (l logger) describe(e *run.Event) string {
	if l.content {
		return e.Err.Error()
	}
	if failed, ok := errors.AsType[*model.Error](e.Err); ok {
		quiet := *failed
		quiet.ProviderMessage = ""
		return quiet.Error()
	}
	if violation, ok := errors.AsType[*guardrail.ViolationError](e.Err); ok {
		return fmt.Sprintf("guardrail %q rejected the answer (attempt %d)", violation.Guardrail, violation.Attempts)
	}
	if unverified, ok := errors.AsType[*harness.VerificationError](e.Err); ok {
		return fmt.Sprintf("verifier %q is not satisfied", unverified.Verifier)
	}
	if _, ok := errors.AsType[*agent.CannotCompleteError](e.Err); ok {
		return "the model reported that it cannot complete the task"
	}
	if incomplete, ok := errors.AsType[*agent.IncompleteError](e.Err); ok && incomplete.Refusal != "" {
		return "the model declined to answer"
	}
	if e.Kind == run.ToolFinished {
		return string(e.Status)
	}
	return e.Err.Error()
}
