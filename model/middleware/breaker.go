package middleware

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/agentmesh/agentmesh/model"
)

// ErrOpen matches the error of a call that a [Breaker] has refused. That is also a
// [model.ErrUnavailable].
var ErrOpen = errors.New("the circuit is open")

// BreakerConfig says when a circuit opens. The zero value is ready to use.
type BreakerConfig struct {
	// Failures is how many in a row open the circuit. The default is 5.
	Failures int
	// Cooldown is how long it then stays open. The default is 30 s.
	Cooldown time.Duration
	// When decides whether an error is a failure. The default is [Outage]. Any other error
	// counts neither way, and nor does a cancellation, a [run.Signal] or a denial.
	When func(err error) bool
	// OnChange is told each new state: "open", "half-open" or "closed". It must not call
	// through the breaker, whose lock it holds.
	OnChange func(state string)
}

// Breaker refuses calls at once while a service is failing. After the cooldown it lets one
// through, whose success closes the circuit. A stream counts when it has ended.
func Breaker(cfg BreakerConfig) Layer {
	if cfg.Failures < 0 || cfg.Failures > math.MaxInt32 || cfg.Cooldown < 0 {
		return misfit{"Breaker", errors.New("its Failures or Cooldown is out of range")}
	}
	if cfg.When == nil {
		cfg.When = Outage
	}
	errSaysNothing, failures := errors.New("the call says nothing about the service"), uint32(cmp.Or(cfg.Failures, 5))
	settings := gobreaker.Settings{
		Timeout:     cmp.Or(cfg.Cooldown, 30*time.Second),
		ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= failures },
		IsExcluded:  func(err error) bool { return errors.Is(err, errSaysNothing) },
	}
	if cfg.OnChange != nil {
		settings.OnStateChange = func(_ string, _, to gobreaker.State) { cfg.OnChange(to.String()) }
	}
	circuit := gobreaker.NewTwoStepCircuitBreaker[struct{}](settings)

	return aroundLayer{"Breaker", func(ctx context.Context, next func(context.Context) error) error {
		done, err := circuit.Allow()
		if err != nil {
			return &model.Error{Kind: model.ErrUnavailable, Service: "middleware", Code: "circuit_open", Message: ErrOpen.Error(), Err: ErrOpen}
		}
		// Deferred, or a panic in the one trial call would leave the circuit half open for good.
		verdict := errSaysNothing
		defer func() { done(verdict) }()
		if err = next(ctx); err == nil || recoverable(ctx, err) && cfg.When(err) {
			verdict = err
		}
		return err
	}}
}
