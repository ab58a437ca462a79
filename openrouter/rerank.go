package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

// Reranker returns the client for ranking documents, which is also [model.Capable]. It
// checks that the ranks are as many as were asked for, each of another document.
func (c *Client) Reranker() model.Reranker {
	return immediate[model.RerankRequest, model.Ranking]{
		endpoint[model.RerankRequest, model.Ranking]{
			Client: c, name: "rerank", prepare: c.prepareRanking,
			receipt: func(r *model.Ranking) *model.Receipt { return &r.Receipt },
		},
		c.listed(model.ModalityRerank, func(_ catalog.Model, can *model.Capabilities) { can.Parameters = nil }),
	}
}

type rerankRequest struct {
	Model     string              `json:"model"`
	Query     string              `json:"query"`
	Documents []any               `json:"documents"` // a string or a rerankDocument
	Top       int                 `json:"top_n,omitempty"`
	Provider  routing.Preferences `json:"provider,omitzero"`
}

type rerankDocument struct {
	Text  string `json:"text,omitempty"`
	Image string `json:"image"`
}

func (c *Client) prepareRanking(_ context.Context, req model.RerankRequest) (*order[model.Ranking], error) {
	count := len(req.Documents)
	wire := &rerankRequest{Model: req.Model, Query: req.Query, Top: min(req.Top, count), Provider: c.cfg.Routing.Merge(req.Routing)}
	media, size, err := wire.add(req.Documents)
	if err != nil {
		return nil, invalid(err)
	}
	return &order[model.Ranking]{
		model: req.Model,
		bound: size.limits(c, req.Model, &wire.Provider, model.Bound{Cost: req.MaxCost, Tokens: req.MaxTokens}).bound,
		exchange: func(ctx context.Context, t *trip[model.Ranking]) error {
			r, err := submit(ctx, c, t, "rerank", wire, media, false)
			if err != nil {
				return err
			}
			defer r.close()
			var answer rerankAnswer
			if err := readAnswer(r, r, &answer); err != nil {
				return err
			}
			if err := answer.sign(&t.result.Receipt); err != nil {
				return err
			}
			t.result.Ranks, err = answer.ranks(count, cmp.Or(wire.Top, count))
			return err
		},
	}, nil
}

func (w *rerankRequest) add(documents []model.Document) (media attachments, size intake, err error) {
	switch {
	case w.Model == "":
		return nil, size, unnamedModel()
	case w.Query == "" || len(documents) == 0:
		return nil, size, errors.New("a ranking needs a Query and Documents")
	case w.Top < 0:
		return nil, size, errors.New("the number of documents to return, Top, is negative")
	}
	// The query is read, and billed, with each document.
	query := inputOverhead + mostTokensIn(w.Query)
	for i, d := range documents {
		switch {
		case d.Image != nil:
			image, err := media.url(*d.Image)
			if err != nil {
				return nil, size, fmt.Errorf("the document at index %d: %w", i, err)
			}
			w.Documents = append(w.Documents, rerankDocument{d.Text, image})
			size.mixed++
			size.images++
		case d.Text == "":
			return nil, size, fmt.Errorf("the document at index %d is empty", i)
		default:
			w.Documents = append(w.Documents, d.Text)
			size.text += query + mostTokensIn(d.Text)
		}
	}
	return media, size, w.Provider.Validate()
}

type rerankAnswer struct {
	signature
	Results []struct {
		Index *int     `json:"index"`
		Score *float64 `json:"relevance_score"`
	} `json:"results"`
}

// ranks returns the top ones of count documents.
func (a *rerankAnswer) ranks(count, top int) ([]model.Rank, error) {
	if len(a.Results) == 0 {
		return nil, noAnswer("ranks")
	}
	if len(a.Results) < top {
		return nil, misfit("the response ranks %d documents, not %d", len(a.Results), top)
	}
	var ranks []model.Rank
	seen := make([]bool, count)
	for _, r := range a.Results {
		switch {
		case r.Index == nil || r.Score == nil:
			return nil, misfit("a rank lacks its index or its score")
		case *r.Index < 0 || *r.Index >= count || seen[*r.Index]:
			return nil, misfit("the index %d of a rank is repeated, or is none of the %d documents", *r.Index, count)
		}
		seen[*r.Index] = true
		ranks = append(ranks, model.Rank{Index: *r.Index, Score: *r.Score})
	}
	slices.SortStableFunc(ranks, func(a, b model.Rank) int { return cmp.Compare(b.Score, a.Score) })
	return ranks[:top], nil
}
