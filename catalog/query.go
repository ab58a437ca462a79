package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/model"
)

// The call by which models are ranked if a query describes none.
const (
	typicalPromptTokens     = 3000
	typicalCompletionTokens = 1000
)

// Query says what a model must offer. The zero value asks for any paid model
// that writes text. Expired models never match, and nor do aliases, which
// would only repeat their targets.
type Query struct {
	// Tools, StructuredOutput and Reasoning ask for those abilities.
	Tools, StructuredOutput, Reasoning bool
	// Parameters names further request fields to be honoured, such as "seed".
	Parameters []string
	// Inputs are the kinds that the model must read.
	Inputs []model.Modality
	// Outputs are the kinds that the model must write. Empty means text.
	Outputs []model.Modality
	// Authors, if set, are the makers to choose from, such as "anthropic".
	Authors []string

	// MinContext and MinOutputTokens are least limits, in tokens. A model that
	// does not state the limit does not meet them.
	MinContext, MinOutputTokens int
	// MaxPromptPrice and MaxCompletionPrice, if set, are the most dollars for a
	// million tokens, in the tier that PromptTokens reaches.
	MaxPromptPrice, MaxCompletionPrice model.USD

	// PromptTokens and CompletionTokens describe the call whose cost ranks the
	// models, and leave out those whose stated limits it exceeds. If both are
	// zero, models are ranked by a call of 3,000 and 1,000.
	PromptTokens, CompletionTokens int

	// IncludeFree admits the models that are [Model.Free]. They are left out
	// by default because they would always win, and are rate-limited.
	IncludeFree bool
	// IncludeUnpriced makes [Find] add, at the end, the models that are not
	// [Model.Priced]. [Cheapest] never picks one.
	IncludeUnpriced bool

	// Where, if set, must hold as well.
	Where func(Model) bool
}

// call returns the size of the call that ranks the models.
func (q *Query) call() (promptTokens, completionTokens int) {
	if q.PromptTokens == 0 && q.CompletionTokens == 0 {
		return typicalPromptTokens, typicalCompletionTokens
	}
	return q.PromptTokens, q.CompletionTokens
}

// matches reports whether m meets all of q but its two Include fields.
func (q *Query) matches(m *Model, now time.Time) bool {
	return q.fits(m) && q.able(m) && !m.Expired(now) && !m.Alias() && q.affordable(m) &&
		(q.Where == nil || q.Where(m.clone()))
}

func (q *Query) fits(m *Model) bool {
	return m.ContextLength >= q.MinContext && m.MaxOutputTokens >= q.MinOutputTokens &&
		(m.ContextLength == 0 || m.ContextLength-q.PromptTokens >= q.CompletionTokens) &&
		(m.MaxOutputTokens == 0 || m.MaxOutputTokens >= q.CompletionTokens)
}

func (q *Query) able(m *Model) bool {
	author, _, _ := strings.Cut(m.ID, "/")
	return (len(q.Authors) == 0 || slices.Contains(q.Authors, author)) &&
		(!q.Tools || m.SupportsTools()) &&
		(!q.StructuredOutput || m.SupportsStructuredOutput()) &&
		(!q.Reasoning || m.SupportsReasoning()) &&
		(len(q.Outputs) > 0 || m.Produces(model.ModalityText)) &&
		all(q.Parameters, m.Supports) && all(q.Inputs, m.Accepts) && all(q.Outputs, m.Produces)
}

func (q *Query) affordable(m *Model) bool {
	if !q.MaxPromptPrice.IsSet() && !q.MaxCompletionPrice.IsSet() {
		return true
	}
	promptTokens, _ := q.call()
	p := m.Pricing.at(promptTokens)
	return m.Priced() && within(p.Prompt, q.MaxPromptPrice) && within(p.Completion, q.MaxCompletionPrice)
}

func within(p Price, perMillion model.USD) bool {
	if !perMillion.IsSet() {
		return true
	}
	cost, err := p.PerMillion()
	return err == nil && cost.Cmp(perMillion) <= 0
}

func all[T any](items []T, holds func(T) bool) bool {
	for _, item := range items {
		if !holds(item) {
			return false
		}
	}
	return true
}
