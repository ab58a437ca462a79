package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/model"
)

// Model is one listing of a catalog. Only ID is required: a count of zero or
// an empty field means that the catalog does not say.
type Model struct {
	// ID is what a request names, such as "openai/gpt-5-mini".
	ID string
	// CanonicalSlug is the permanent, often dated, name. The listings of one
	// model, such as the paid and the :free one, share it.
	CanonicalSlug string
	// AliasFor is the id that an alias points to at present.
	AliasFor    string
	Name        string
	Description string
	// Router is set if this is not a model, but picks one for each request.
	Router bool

	// ContextLength bounds the prompt and the output together, in tokens. Some
	// of the model's providers may offer less; see [Cache.Endpoints].
	ContextLength int
	// MaxOutputTokens and Pricing are those of the model's main provider.
	MaxOutputTokens int
	Pricing         Pricing

	// Inputs and Outputs are what the model reads and writes. Empty means text.
	Inputs, Outputs []model.Modality
	// Parameters names the request fields that at least one provider honours,
	// such as "tools" and "seed".
	Parameters []string
	// ReasoningEfforts are the efforts that a request may ask for, highest
	// first, if the model restricts them.
	ReasoningEfforts []string
	// AlwaysReasons is set if reasoning cannot be switched off.
	AlwaysReasons bool
	// Voices are those of a model for speech.
	Voices []string
	// Moderated is set if the main provider screens prompts.
	Moderated bool

	Created time.Time
	// Expires is the time from which the model may be withdrawn.
	Expires time.Time
}

// Supports reports whether the model honours a request field, such as "seed".
func (m Model) Supports(parameter string) bool { return slices.Contains(m.Parameters, parameter) }

// SupportsTools reports whether the model can call tools.
func (m Model) SupportsTools() bool { return m.Supports("tools") }

// SupportsStructuredOutput reports whether the model can be held to a JSON
// schema, which is more than being able to answer in JSON.
func (m Model) SupportsStructuredOutput() bool { return m.Supports("structured_outputs") }

// SupportsReasoning reports whether the model can reason before it answers.
func (m Model) SupportsReasoning() bool { return m.AlwaysReasons || m.Supports("reasoning") }

// Accepts reports whether the model reads input of the given kind.
func (m Model) Accepts(kind model.Modality) bool { return hasModality(m.Inputs, kind) }

// Produces reports whether the model writes output of the given kind.
func (m Model) Produces(kind model.Modality) bool { return hasModality(m.Outputs, kind) }

func hasModality(kinds []model.Modality, kind model.Modality) bool {
	return slices.Contains(kinds, kind) || len(kinds) == 0 && kind == model.ModalityText
}

// Alias reports whether the id follows the newest model of a family, as
// "~anthropic/claude-opus-latest" does. The facts are those of its target.
func (m Model) Alias() bool { return m.AliasFor != "" || strings.HasPrefix(m.ID, "~") }

// Expired reports whether the model may have been withdrawn by the given time.
func (m Model) Expired(now time.Time) bool { return !m.Expires.IsZero() && !now.Before(m.Expires) }

// Priced reports whether Pricing tells what a call costs. It does not if a
// token price is unknown, for a router, or if a model that writes more than
// text lists its tokens at zero: such a model is billed by the song, the
// picture or the second.
func (m Model) Priced() bool {
	worst := m.Pricing.Worst()
	if m.Router || !worst.known() {
		return false
	}
	return !worst.zero() || strings.HasSuffix(m.ID, freeSuffix) ||
		!slices.ContainsFunc(m.Outputs, func(kind model.Modality) bool { return kind != model.ModalityText })
}

// Free reports whether the model's tokens and requests cost nothing. Public
// models that are free are rate-limited, and their providers may keep prompts.
func (m Model) Free() bool { return m.Pricing.Worst().zero() && m.Priced() }

func (m Model) clone() Model {
	m.Pricing.Tiers = cloneAll(m.Pricing.Tiers, Tier.clone)
	m.Inputs = slices.Clone(m.Inputs)
	m.Outputs = slices.Clone(m.Outputs)
	m.Parameters = slices.Clone(m.Parameters)
	m.Voices = slices.Clone(m.Voices)
	m.ReasoningEfforts = slices.Clone(m.ReasoningEfforts)
	return m
}

// cloneAll returns a copy of items that shares no memory with them.
func cloneAll[T any](items []T, clone func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = clone(items[i])
	}
	return items
}
