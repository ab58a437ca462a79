package fxmodule

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"runtime"
	"sync"
	"time"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/internal/site"
	"github.com/agentmesh/agentmesh/run"
)

// Once its deadline has passed, fx runs no further hook and reports only
// "context deadline exceeded". So each step gives up a little earlier than that:
// when this share of the time that was left at its beginning has gone.
const (
	patienceOfDurable = 0.4 // durable runs finish the calls that they are making, and are suspended
	patienceOfDrain   = 0.8 // runs are cancelled, and have the rest in which to return
	patienceOfHook    = 0.9 // a hook is abandoned, and the others have the rest
)

// share returns a context that ends when that share of ctx's time has gone.
func share(ctx context.Context, of float64) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(of*float64(time.Until(deadline))))
}

// lifecycle bounds the hooks that are appended to it.
type lifecycle struct{ fx.Lifecycle }

func boundHooks(inner fx.Lifecycle) fx.Lifecycle { return lifecycle{inner} }

func (l lifecycle) Append(hook fx.Hook) {
	at := site.OfCaller()
	hook.OnStart, hook.OnStop = bound("OnStart", hook.OnStart, at), bound("OnStop", hook.OnStop, at)
	l.Lifecycle.Append(hook)
}

func bound(event string, hook func(context.Context) error, at site.Site) func(context.Context) error {
	if hook == nil {
		return nil
	}
	return func(ctx context.Context) error {
		patience, cancel := share(ctx, patienceOfHook)
		defer cancel()
		done := make(chan error, 1)
		go func() {
			err := errors.New("its goroutine exited") // stands after runtime.Goexit
			defer func() { done <- err }()
			err = hook(ctx)
		}()
		var err error
		select {
		case err = <-done:
		case <-patience.Done():
			err = fmt.Errorf("it did not return in time: %w", patience.Err())
		}
		if err == nil {
			return nil
		}
		name := path.Base(runtime.FuncForPC(reflect.ValueOf(hook).Pointer()).Name())
		return fmt.Errorf("%s hook %s, added by %s (%s): %w", event, name, at.Func(), at, err)
	}
}

// background runs work from the application's start until its stop, or until cancel.
func background(work func(context.Context)) (_ fx.Hook, cancel func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	return fx.StartStopHook(func() { running.Go(func() { work(ctx) }) }, func() {
		cancel()
		running.Wait()
	}), cancel
}

type drainer struct{ host *run.Host }

func (d drainer) drain(ctx context.Context) error {
	durable, cancel := share(ctx, patienceOfDurable)
	defer cancel()
	defer context.AfterFunc(durable, d.host.HandOver)()
	patience, cancel := share(ctx, patienceOfDrain)
	defer cancel()
	err := d.host.Drain(patience)
	if err != nil {
		_ = d.host.Drain(ctx) // the same runs again
	}
	return err
}
