package openroutertest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

const (
	bytesPerToken = 4
	// mediaTokens is the estimate for an image, file, sound or clip.
	mediaTokens = 256
)

// generation is a reply with everything filled in.
type generation struct {
	Reply
	id              string
	created         time.Time
	streamed        bool
	session         string
	details         []detail
	reasoningTokens int
	// promptCost is the prompt's share of Cost.
	promptCost model.USD

	cancelled atomic.Bool
	lookups   atomic.Int64
}

func (g *generation) empty() bool {
	return g.Text == "" && g.Reasoning == "" && len(g.ToolCalls) == 0 && len(g.Citations) == 0 &&
		len(g.Images)+len(g.Audio)+len(g.Transcript) == 0
}

func (s *Server) generate(c *call, to route, reply Reply) (*generation, *apiError) {
	serial := s.account.serial.Add(1)
	g := &generation{
		Reply: reply, id: fmt.Sprintf("gen-%d", serial), created: time.Now(), streamed: c.Stream, session: c.SessionID,
	}
	if named, ok := s.find(reply.Model); ok && !named.Router {
		to.model = named
	}
	g.Model, g.Provider = cmp.Or(g.Model, to.model.ID), cmp.Or(g.Provider, to.provider)

	g.ToolCalls = slices.Clone(g.ToolCalls)
	for i := range g.ToolCalls {
		g.ToolCalls[i].ID = cmp.Or(g.ToolCalls[i].ID, fmt.Sprintf("call_%d_%d", serial, i+1))
		g.FinishReason = cmp.Or(g.FinishReason, model.FinishToolCalls)
	}
	g.FinishReason = cmp.Or(g.FinishReason, model.FinishStop)

	g.PromptTokens = cmp.Or(g.PromptTokens, promptTokens(c.Request))
	g.CompletionTokens = cmp.Or(g.CompletionTokens, completionTokens(g.Reply))
	if limit := min(cmp.Or(c.MaxTokens, to.model.maxOutput()), to.model.maxOutput()); g.CompletionTokens > limit {
		g.truncate(limit)
	}
	g.reasoningTokens = min(tokens(len(g.Reasoning)), g.CompletionTokens)

	switch {
	case c.wire.Reasoning.Exclude:
		g.Reasoning = ""
	case s.alternate:
		g.details = encrypted(g)
	default:
		g.details = signed(g)
	}
	if err := g.price(to.model); err != nil {
		return nil, refuse(http.StatusBadRequest, "openroutertest: cannot price the reply: %v", err)
	}
	return g, nil
}

// truncate spends limit in the order that a model writes: reasoning, text,
// then tool calls, of which the last may be left with half its arguments.
func (g *generation) truncate(limit int) {
	g.CompletionTokens, g.FinishReason = limit, model.FinishLength
	g.Images, g.Audio, g.Transcript = nil, nil, ""
	room := limit * bytesPerToken
	take := func(s string) string {
		kept := prefix(s, max(room, 0))
		room -= len(s)
		return kept
	}
	g.Reasoning, g.Text = take(g.Reasoning), take(g.Text)
	for i, tc := range g.ToolCalls {
		if take(tc.Name) != tc.Name {
			g.ToolCalls = g.ToolCalls[:i]
			break
		}
		g.ToolCalls[i].Arguments = take(tc.Arguments)
	}
}

// prefix returns at most n bytes of s, without splitting a character.
func prefix(s string, n int) string {
	if n >= len(s) {
		return s
	}
	for cut := n; cut >= 0 && cut > n-utf8.UTFMax; cut-- {
		if utf8.RuneStart(s[cut]) {
			return s[:cut]
		}
	}
	return s[:n]
}

func (g *generation) price(m Model) error {
	if g.Fault != nil && g.Fault.charge() != chargeAll {
		g.FinishReason = model.FinishError
		g.Cost = cmp.Or(g.Cost, money.Zero())
		if g.Fault.charge() == chargeNothing {
			g.PromptTokens, g.CompletionTokens, g.reasoningTokens = 0, 0, 0
		}
	}
	prompt := perToken(m.PromptPrice).Mul(decimal.NewFromInt(int64(g.PromptTokens)))
	completion := perToken(m.CompletionPrice).Mul(decimal.NewFromInt(int64(g.CompletionTokens)))
	var err error
	if !g.Cost.IsSet() {
		if g.Cost, err = money.Nearest(prompt.Add(completion)); err != nil {
			return err
		}
	}
	g.promptCost, err = money.Nearest(decimal.Min(prompt, money.Decimal(g.Cost)))
	return err
}

// fee is what the service takes from the account's credits.
func (g *generation) fee() model.USD {
	if g.BYOK {
		return money.Zero()
	}
	return g.Cost
}

func tokens(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

func completionTokens(r Reply) int {
	bytes := len(r.Reasoning) + len(r.Text) + len(r.Transcript) + (len(r.Images)+min(len(r.Audio), 1))*mediaTokens*bytesPerToken
	for _, tc := range r.ToolCalls {
		bytes += len(tc.Name) + len(tc.Arguments)
	}
	return tokens(bytes)
}

func promptTokens(r Request) int {
	bytes := 0
	for _, m := range r.Messages {
		bytes += partBytes(m.Parts)
	}
	for _, t := range r.Tools {
		bytes += len(t.Name) + len(t.Description) + len(t.Parameters)
	}
	if r.Format != nil {
		bytes += len(r.Format.Schema)
	}
	return max(1, tokens(bytes))
}

func partBytes(parts []model.Part) int {
	bytes := 0
	for _, part := range parts {
		switch p := part.(type) {
		case model.Text:
			bytes += len(p.Text)
		case model.Reasoning:
			bytes += len(p.Text)
		case model.ToolCall:
			bytes += len(p.Name) + len(p.Arguments)
		case model.ToolResult:
			bytes += len(p.Text) + partBytes(p.Media)
		default:
			bytes += mediaTokens * bytesPerToken
		}
	}
	return bytes
}
