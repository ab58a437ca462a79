package workflow

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
)

var errorModes = map[string]mesh.ErrorMode{"Stop": mesh.Stop, "Isolate": mesh.Isolate, "SkipDependents": mesh.SkipDependents}

// nodeOptions says what happens when n is slow or fails.
func (b *builder) nodeOptions(g *graph, n *node) []mesh.NodeOption {
	own, defaults := &n.spec.attemptsSpec, &g.spec.Settings.Defaults
	options := b.attempts(attemptsSpec{cmp.Or(own.Timeout, defaults.Timeout), cmp.Or(own.Retry, defaults.Retry), cmp.Or(own.OnError, defaults.OnError)})
	switch falls := b.Has(&n.spec.Fallback); {
	case falls && own.OnError != "" && own.OnError != "Fallback":
		b.Failf(b.Where(&own.OnError), "with a fallback, onError is Fallback; put onError: %s on the fallback, for when that fails too", own.OnError)
	case !falls && own.OnError == "Fallback":
		b.Failf(b.Where(&own.OnError), "onError: Fallback needs fallback, the name of a recovery node")
	case falls:
		options = append(options, mesh.FallbackTo(n.spec.Fallback))
	}
	if n.spec.Collector {
		options = append(options, mesh.Collector())
	}
	if n.spec.Distributed {
		options = append(options, mesh.Distributed())
	}
	if n.spec.Map == nil {
		options = append(options, b.resources(n)...)
	}
	return options
}

func (b *builder) itemOptions(n *node) []mesh.NodeOption {
	spec := &n.spec.Map.attemptsSpec
	if spec.OnError == "SkipDependents" || spec.OnError == "Fallback" {
		b.Failf(b.Where(&spec.OnError), "the onError of a map's items is Stop or Isolate")
	}
	options := append(b.attempts(*spec), b.resources(n)...)
	if n.spec.Map.Distributed {
		options = append(options, mesh.Distributed())
	}
	return options
}

// resources are what each attempt at the work of n holds. An inner workflow only waits for its nodes.
func (b *builder) resources(n *node) (options []mesh.NodeOption) {
	if n.spec.Workflow != nil {
		return nil
	}
	if options = append(options, mesh.AroundAttempt(takeSlot)); b.host.AroundAttempt != nil {
		options = append(options, mesh.AroundAttempt(b.host.AroundAttempt))
	}
	return options
}

func (b *builder) attempts(spec attemptsSpec) []mesh.NodeOption {
	options := []mesh.NodeOption{mesh.Timeout(spec.Timeout), mesh.OnError(errorModes[spec.OnError])}
	r := spec.Retry
	if r == nil {
		return options
	}
	b.checkFilter(&r.Errors, "errors")
	var kinds []func(error) bool
	for i := 0; i < len(r.Errors) && b.Spend(b.Where(r), 4); i++ {
		kind, _ := b.find("kind of error", b.errorKinds(), &r.Errors[i])
		kinds = append(kinds, kind)
	}
	return append(options, mesh.Retry(mesh.RetryConfig{
		MaxAttempts: r.MaxAttempts, InitialDelay: r.InitialDelay, MaxDelay: r.MaxDelay, OnlyTransient: r.OnlyTransient, RepeatWrites: r.RepeatWrites,
		When: func(err error) bool {
			refused := errors.Is(err, ErrNotApproved) || errors.Is(err, harness.ErrUnanswered) || isA[*harness.DeniedError](err)
			return !refused && (kinds == nil || slices.ContainsFunc(kinds, func(is func(error) bool) bool { return is(err) }))
		},
	}))
}

// errorKinds are those that a retry can be limited to.
func (b *builder) errorKinds() map[string]func(error) bool {
	kinds := map[string]func(error) bool{
		"timeout":     is(context.DeadlineExceeded, model.ErrTimeout),
		"rateLimited": is(model.ErrRateLimited),
		"unavailable": is(model.ErrUnavailable),
		"connection":  is(model.ErrConnection, model.ErrTruncated),
		"model":       isA[*model.Error],
		"rejected":    isA[*guardrail.ViolationError],
		"unverified":  isA[*harness.VerificationError],
		"turnLimit":   isA[*agent.TurnLimitError],
		"incomplete":  isA[*agent.IncompleteError],
	}
	for name, target := range b.host.Errors {
		kinds[name] = is(target)
	}
	return kinds
}

func is(targets ...error) func(error) bool {
	return func(err error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
}

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
