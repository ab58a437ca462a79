// Package admission is the side of the gate that only this module stands on. Adapters come
// to it through [model.BeginAttempt].
package admission

import (
	"context"

	"github.com/agentmesh/agentmesh/model"
)

// Gate admits and counts the attempts of model calls. A run carries one in its context.
type Gate interface {
	// Admit is called before an attempt is sent. It may refuse the attempt, or tighten req.
	Admit(ctx context.Context, req *model.Request) (model.Attempt, error)
}
