package middleware

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/agentmesh/agentmesh/model"
)

// Preflight refuses a request that the wrapped client cannot honour, as [model.Preflight]
// does, before anything is reserved or sent. The client must be [model.Capable].
func Preflight() Layer { return preflightLayer{} }

type preflightLayer struct{}

func (preflightLayer) name() string { return "Preflight" }

type needy interface{ Needs() model.Needs }

func preflight[Req, Res, E any](client any, next handler[Req, Res, E]) (handler[Req, Res, E], error) {
	capable, ok := client.(model.Capable)
	if !ok {
		return nil, errors.New("the client is not model.Capable, and so cannot say what it can do")
	}
	if t := reflect.TypeFor[Req](); !t.Implements(reflect.TypeFor[needy]()) {
		return nil, fmt.Errorf("%s has no method Needs", t)
	}
	return func(ctx context.Context, req Req, show func(E) bool) (none Res, _ error) {
		if err := model.Preflight(ctx, capable, any(req).(needy)); err != nil {
			return none, err
		}
		return next(ctx, req, show)
	}, nil
}
