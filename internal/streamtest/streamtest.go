// Package streamtest helps tests to read streams.
package streamtest

import (
	"iter"

	"github.com/agentmesh/agentmesh/model"
)

// Result reads the stream of an operation up to its result.
func Result[Res any](stream iter.Seq2[model.Piece[Res], error]) (res Res, err error) {
	for piece, err := range stream {
		if piece.Result != nil {
			return *piece.Result, err
		}
		if err != nil {
			return res, err
		}
	}
	return res, model.ErrNoResult
}
