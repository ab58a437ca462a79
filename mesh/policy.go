package mesh

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// NodeOption says what happens when a node, or an item of a [Map], is slow or
// fails. With none it has no time limit, is tried once, and stops the run if it
// fails.
type NodeOption func(*policy)

type policy struct {
	timeout     time.Duration
	retry       RetryConfig
	onError     ErrorMode
	fallback    string
	collector   bool
	distributed bool
	hooks       []AttemptHook
}

// Timeout limits each attempt. The node's context is cancelled, and whatever it
// returns after that is discarded for a [*TimeoutError]. The run does wait for
// it to return, so that no work goes on unseen.
func Timeout(d time.Duration) NodeOption { return func(p *policy) { p.timeout = d } }

// Retry tries a node again when it fails. Each attempt gets its own copy of the
// state, so a failed one leaves no writes behind; what it spent stays on the
// bill. Cancellation is never retried.
func Retry(r RetryConfig) NodeOption {
	r.MaxAttempts, r.Errors = cmp.Or(r.MaxAttempts, 3), slices.Clone(r.Errors)
	return func(p *policy) { p.retry = r }
}

// RetryConfig says which failures are tried again, and when. An error must pass
// every filter that is set.
type RetryConfig struct {
	// MaxAttempts counts the first attempt too. The default is 3.
	MaxAttempts int
	// InitialDelay doubles with each attempt, with jitter. The default is 1 s.
	InitialDelay time.Duration
	// MaxDelay bounds the wait. The default is 1 minute. A service that asks for
	// a longer one is not retried.
	MaxDelay time.Duration

	// OnlyTransient retries only errors for which [IsTransient] holds.
	OnlyTransient bool
	// Errors retries only errors that match one of these, by errors.Is.
	Errors []error
	// When retries only errors for which it returns true.
	When func(err error) bool

	// RepeatWrites also retries an attempt in which a tool has already made a
	// change that is not idempotent, and which the next attempt may make again.
	RepeatWrites bool
}

// ErrorMode says what a run does once a node has failed for good. In every mode
// the node's writes are discarded, and the failure is in [Result.Failures].
type ErrorMode uint8

const (
	// Stop fails the run: it cancels the other branches and waits for them.
	Stop ErrorMode = iota
	// Isolate goes on along the node's edges, with the state that it was given.
	Isolate
	// SkipDependents skips every node that comes after this one, up to a
	// [Collector] or End. Other branches go on. Of a conditional edge after a
	// failed or skipped node, no target is taken.
	SkipDependents
	fallBack
)

// OnError sets the node's error mode.
func OnError(mode ErrorMode) NodeOption { return func(p *policy) { p.onError, p.fallback = mode, "" } }

// FallbackTo is the error mode that runs a node of [Graph.AddRecovery] in the
// failed one's place. If that fails too, its own mode applies.
func FallbackTo(recovery string) NodeOption {
	return func(p *policy) { p.onError, p.fallback = fallBack, recovery }
}

// Collector lets a node run even after nodes that failed under
// [SkipDependents]. It learns of them from [Failures].
func Collector() NodeOption { return func(p *policy) { p.collector = true } }

// Attempt is one try of a node or of an item.
type Attempt struct {
	// Path is that of the node or item, as in events.
	Path string
	// Number counts from 1.
	Number int
}

// AttemptHook acquires a resource for one attempt, and returns the context that
// hands it to the node. Unless the hook fails, release is called however the
// attempt ends, with its error. An error of either fails the attempt.
type AttemptHook func(ctx context.Context, attempt Attempt) (_ context.Context, release func(outcome error) error, err error)

// AroundAttempt adds a hook. Several acquire in order, and release in reverse.
func AroundAttempt(hook AttemptHook) NodeOption {
	return func(p *policy) { p.hooks = append(p.hooks, hook) }
}

// newPolicy returns nil if there are no options.
func newPolicy(defaults, options []NodeOption) (*policy, error) {
	if len(defaults)+len(options) == 0 {
		return nil, nil
	}
	p := &policy{}
	for _, option := range slices.Concat(defaults, options) {
		if option == nil {
			return nil, errors.New("an option is nil")
		}
		option(p)
	}
	r := &p.retry
	switch {
	case min(p.timeout, r.InitialDelay, r.MaxDelay) < 0 || r.MaxAttempts < 0:
		return nil, errors.New("a timeout, delay or number of attempts is negative")
	case p.onError > SkipDependents && p.fallback == "":
		return nil, errors.New("its error mode is unknown, or FallbackTo names no node")
	case slices.ContainsFunc(p.hooks, func(h AttemptHook) bool { return h == nil }):
		return nil, errors.New("an attempt hook is nil")
	}
	r.InitialDelay, r.MaxDelay = cmp.Or(r.InitialDelay, time.Second), cmp.Or(r.MaxDelay, time.Minute)
	return p, nil
}

// discardsWrites reports whether the run can go on after a failed attempt, which
// must therefore work on a copy.
func (p *policy) discardsWrites() bool {
	return p != nil && (p.retry.MaxAttempts > 1 || p.onError != Stop)
}

func (p *policy) mode() ErrorMode {
	if p == nil {
		return Stop
	}
	return p.onError
}
