package middleware

import (
	"cmp"
	"context"

	"github.com/agentmesh/agentmesh/model"
)

// OneVectorEach rejects embeddings unless they have one vector for each input, all of one
// length, which is that of Dimensions if it is set. The error is a [model.ErrBadResponse],
// and comes with the usage.
func OneVectorEach() Layer {
	return checkLayer[model.EmbedRequest, model.Embeddings]{"OneVectorEach", func(req model.EmbedRequest, res model.Embeddings) error {
		if inputs := len(req.Texts) + len(req.Inputs); len(res.Vectors) != inputs {
			return badResponse("there are %d vectors for %d inputs", len(res.Vectors), inputs)
		}
		for i, vector := range res.Vectors {
			if len(vector) == 0 {
				return badResponse("vector %d is empty", i)
			}
			if want := cmp.Or(req.Dimensions, len(res.Vectors[0])); len(vector) != want {
				return badResponse("vector %d has %d dimensions, and not %d", i, len(vector), want)
			}
		}
		return nil
	}}
}

// checkLayer judges the results of calls that have succeeded.
type checkLayer[Req, Res any] struct {
	called string
	judge  func(Req, Res) error
}

func (l checkLayer[Req, Res]) name() string { return l.called + " for " + signature[Req, Res]() }

func check[Req, Res, E any](l checkLayer[Req, Res], next handler[Req, Res, E]) handler[Req, Res, E] {
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		res, err := next(ctx, req, show)
		if err == nil {
			err = l.judge(req, res)
		}
		return res, err
	}
}
