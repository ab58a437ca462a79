package middleware

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/agentmesh/agentmesh/model"
)

// FailoverConfig says when and how to turn to a backup. The zero value is ready to use.
type FailoverConfig struct {
	// When decides whether an error is a reason to. The default is [Outage], which leaves out
	// a request that was refused, such as for its routing restrictions.
	When func(err error) bool
	// Model replaces the model of the request, and drops the fallbacks of a chat. For other
	// changes, put a layer around the backup.
	Model string
}

// Failover asks backup when a call has failed, unless its output has begun to reach the
// caller, it may have started a job, or it ended in a [run.Signal], a cancellation or a
// denial. The layers after this one are not around backup. If both fail, the error matches both.
//
// The wrapped client's restrictions on where data may go are added to the Routing of the
// request that backup gets.
func Failover[Req, Res any](backup model.Operation[Req, Res], cfg FailoverConfig) Layer {
	return newFailover(backup, cfg, func(strict bool) handler[Req, Res, model.Piece[Res]] {
		return callOperation(backup, unmetered[Req](), strict)
	})
}

// FailoverChat is [Failover] for a chat. The backup need not stream.
func FailoverChat(backup model.Chat, cfg FailoverConfig) Layer {
	return newFailover(backup, cfg, func(strict bool) chatHandler { return callChat(backup, strict) })
}

type failoverLayer[Req, Res, E any] struct {
	FailoverConfig
	client any
	backup func(strict bool) handler[Req, Res, E]
}

func (failoverLayer[Req, Res, E]) name() string { return "Failover for " + signature[Req, Res]() }

func newFailover[Req, Res, E any](client any, cfg FailoverConfig, backup func(bool) handler[Req, Res, E]) Layer {
	switch {
	case isNil(reflect.ValueOf(client)):
		return misfit{"Failover", errors.New("its backup is nil")}
	case cfg.Model != "" && modelField[Req]() < 0:
		return misfit{"Failover", fmt.Errorf("it has a Model, and %s has no such field", reflect.TypeFor[Req]())}
	case cfg.When == nil:
		cfg.When = Outage
	}
	return failoverLayer[Req, Res, E]{cfg, client, backup}
}

func failover[Req, Res, E any](l failoverLayer[Req, Res, E], s *stack[Req, Res, E], next handler[Req, Res, E]) (handler[Req, Res, E], error) {
	backup := l.backup(s.strict)
	restrict, unfit := restriction[Req](s.client, l.client)
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		place, shown := s.place(ctx, "failover"), false
		first, second := place.At("first"), place.At("backup")
		if reached(second) {
			before := recall(ctx, first)
			res, err := backup(second.Within(ctx), restrict(withModel(req, l.Model)), show)
			return plus(res, before), err
		}
		failed, why := next(first.Within(ctx), req, noting(show, &shown))
		if shown || !repeatable(ctx, first, why) || !l.When(why) {
			return failed, why
		}
		res, err := backup(second.Within(ctx), restrict(withModel(req, l.Model)), show)
		if err != nil {
			err = fmt.Errorf("%w (after failing over from: %w)", err, why)
		}
		return plus(res, usageOf(failed)), err
	}, cmp.Or(s.canChoose(), unfit)
}

func withModel[Req any](req Req, id string) Req {
	if id != "" {
		reflect.ValueOf(&req).Elem().Field(modelField[Req]()).SetString(id)
		if chat, ok := any(&req).(*model.Request); ok {
			chat.Fallbacks = nil
		}
	}
	return req
}
