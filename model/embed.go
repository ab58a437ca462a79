package model

import "github.com/agentmesh/agentmesh/routing"

// Embedder turns text and media into vectors.
type Embedder = Operation[EmbedRequest, Embeddings]

// EmbedRequest has either Texts or Inputs.
type EmbedRequest struct {
	Model string   `json:"model,omitempty"`
	Texts []string `json:"texts,omitempty"`
	// Inputs each give one vector for all their parts, which are text and media in order.
	Inputs []Parts `json:"inputs,omitempty"`
	// Dimensions is the length that every vector must have. The default is the model's.
	Dimensions int `json:"dimensions,omitempty"`
	// InputType says what the vectors are for, such as "search_query" or "search_document".
	InputType string              `json:"input_type,omitempty"`
	Routing   routing.Preferences `json:"routing,omitzero"`
	User      string              `json:"user,omitempty"`
	// MaxCost and MaxTokens are as in [ImageRequest].
	MaxCost   USD `json:"max_cost,omitzero"`
	MaxTokens int `json:"max_tokens,omitempty"`
}

// Embeddings has one vector for each input, in their order.
type Embeddings struct {
	Vectors [][]float32 `json:"vectors"`
	Receipt
}

// Needs is for [Preflight].
func (r EmbedRequest) Needs() Needs {
	n := newNeeds(r.Model, ModalityEmbeddings)
	for _, text := range r.Texts {
		n.readText(text)
	}
	for _, parts := range r.Inputs {
		n.read(parts...)
	}
	return n
}

// Reranker orders documents by how well they answer a query.
type Reranker = Operation[RerankRequest, Ranking]

// RerankRequest needs a Query and Documents.
type RerankRequest struct {
	Model     string     `json:"model,omitempty"`
	Query     string     `json:"query"`
	Documents []Document `json:"documents"`
	// Top is how many of them to return. The default is all.
	Top     int                 `json:"top,omitempty"`
	Routing routing.Preferences `json:"routing,omitzero"`
	// MaxCost and MaxTokens are as in [ImageRequest].
	MaxCost   USD `json:"max_cost,omitzero"`
	MaxTokens int `json:"max_tokens,omitempty"`
}

// Document is text, an image, or both.
type Document struct {
	Text  string `json:"text,omitempty"`
	Image *Media `json:"image,omitempty"`
}

// Ranking has the best document first.
type Ranking struct {
	Ranks []Rank `json:"ranks"`
	Receipt
}

// Rank is the score of the document at an index of the request.
type Rank struct {
	Index int     `json:"index"`
	Score float64 `json:"score"`
}

// Needs is for [Preflight].
func (r RerankRequest) Needs() Needs {
	n := newNeeds(r.Model, ModalityRerank)
	n.readText(r.Query)
	for _, d := range r.Documents {
		if d.Image != nil {
			n.read(Image{Media: *d.Image})
		}
	}
	return n
}
