package main

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/agentmesh/agentmesh/examples/internal/library"
	"github.com/agentmesh/agentmesh/model"
)

const (
	embeddingModel = "openai/text-embedding-3-small"
	rerankingModel = "voyageai/rerank-2.5-lite"

	// batchSize keeps a request within what providers take.
	batchSize = 96
	// Vectors are cheap and rough, so they pick the candidates, and the reranker the sources.
	mostCandidates = 20
	mostSources    = 3
)

type searcher struct {
	embedder model.Embedder
	reranker model.Reranker
}

// search returns the passages that answer question best, the best first.
func (s searcher) search(ctx context.Context, question string, passages []library.Hit) ([]library.Hit, error) {
	candidates, err := s.nearest(ctx, question, passages)
	if err != nil {
		return nil, err
	}
	documents := make([]model.Document, len(candidates))
	for i, passage := range candidates {
		documents[i].Text = passage.Text
	}
	ranking, err := s.reranker.Do(ctx, model.RerankRequest{Model: rerankingModel, Query: question, Documents: documents, Top: mostSources})
	if err != nil {
		return nil, err
	}
	var sources []library.Hit
	for _, rank := range ranking.Ranks {
		sources = append(sources, candidates[rank.Index])
	}
	return sources, nil
}

// nearest embeds the passages anew each time. A service would store their vectors.
func (s searcher) nearest(ctx context.Context, question string, passages []library.Hit) ([]library.Hit, error) {
	query, err := s.embedder.Do(ctx, model.EmbedRequest{Model: embeddingModel, Texts: []string{question}})
	if err != nil {
		return nil, err
	}
	nearness := map[library.Hit]float64{}
	for batch := range slices.Chunk(passages, batchSize) {
		req := model.EmbedRequest{Model: embeddingModel, Dimensions: len(query.Vectors[0])}
		for _, passage := range batch {
			req.Texts = append(req.Texts, passage.Text)
		}
		res, err := s.embedder.Do(ctx, req)
		if err != nil {
			return nil, err
		}
		for i, vector := range res.Vectors {
			nearness[batch[i]] = cosine(query.Vectors[0], vector)
		}
	}
	sorted := slices.SortedStableFunc(slices.Values(passages), func(a, b library.Hit) int { return cmp.Compare(nearness[b], nearness[a]) })
	return sorted[:min(len(sorted), mostCandidates)], nil
}

func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}
