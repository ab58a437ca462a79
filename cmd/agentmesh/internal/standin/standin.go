// Package standin answers for every model of a workflow that runs offline.
//
// The real client talks to an openroutertest server on loopback. The answers are
// placeholders that fit the schemas and guardrails of the workflow. The stand-in calls
// no tool but the one that takes an answer.
package standin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

const (
	// The transport tells the server what the wire does not.
	pathHeader  = "X-Stand-In-Path"
	modelHeader = "X-Stand-In-Model"

	contextLength = 100_000_000
)

var (
	paid = openroutertest.Model{ID: "stand-in/paid", PromptPrice: model.MustUSD("0.25"), CompletionPrice: model.MustUSD("2"), ContextLength: contextLength}
	free = openroutertest.Model{ID: "stand-in/free", ContextLength: contextLength}
)

// StandIn is a running stand-in.
type StandIn struct {
	server    *openroutertest.Server
	transport http.Transport
	delay     time.Duration
	needs     *needs

	mu    sync.Mutex
	asked map[string]int // by path
}

// Start starts a stand-in for an exported workflow. It takes delay over each answer.
func Start(export []byte, delay time.Duration) (*StandIn, error) {
	needs, err := needsOf(export)
	if err != nil {
		return nil, err
	}
	// An agent that takes the cheapest model must find one, whatever it asks for.
	models := []openroutertest.Model{paid, free}
	for author := range needs.authors {
		least := model.MustUSD("0.000001")
		models = append(models, openroutertest.Model{ID: author + "/cheapest", PromptPrice: least, CompletionPrice: least, ContextLength: contextLength})
	}
	s := &StandIn{server: openroutertest.NewServer(openroutertest.WithModels(models...)), delay: delay, needs: needs, asked: map[string]int{}}
	s.server.Handle(s.reply)
	return s, nil
}

// Close stops the stand-in.
func (s *StandIn) Close() {
	s.transport.CloseIdleConnections()
	s.server.Close()
}

// Config points a client at the stand-in.
func (s *StandIn) Config() openrouter.Config {
	cfg := s.server.Config()
	cfg.Transport, cfg.Prices = anyModel{&s.transport}, prices{}
	return cfg
}

func (s *StandIn) reply(req openroutertest.Request) (reply openroutertest.Reply) {
	path, _ := url.QueryUnescape(req.Header.Get(pathHeader))
	reply.Model, _ = url.QueryUnescape(req.Header.Get(modelHeader))
	reply.Delay = s.delay

	// A node that asks again gets another answer, so that a loop over one can end.
	s.mu.Lock()
	variant := s.asked[path]
	s.asked[path]++
	s.mu.Unlock()

	for _, t := range req.Tools {
		if t.Name == agent.DefaultPrompts().AnswerTool {
			reply.ToolCalls = []model.ToolCall{{Name: t.Name, Arguments: sample(t.Parameters, variant)}}
		}
	}
	switch {
	case reply.ToolCalls != nil:
	case req.Format != nil:
		reply.Text = sample(req.Format.Schema, variant)
	default:
		reply.Text = s.needs.textAt(path).fit(fmt.Sprintf("[stand-in] No model wrote this answer for %s.", path))
	}
	// The server cuts off what exceeds the limit, and a placeholder has no reason to.
	if req.MaxTokens > 0 && req.MaxTokens < 256 {
		reply.CompletionTokens = 1
	}
	return reply
}

// anyModel has the server's own models serve a request, whichever model and providers it names.
type anyModel struct{ next http.RoundTripper }

func (t anyModel) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodPost {
		return t.next.RoundTrip(req)
	}
	data, err := io.ReadAll(req.Body)
	var fields map[string]json.RawMessage
	var asked struct {
		Model    string
		Provider struct {
			MaxPrice struct{ Prompt, Completion json.Number } `json:"max_price"`
		}
	}
	if err = errors.Join(err, req.Body.Close(), json.Unmarshal(data, &fields), json.Unmarshal(data, &asked)); err != nil {
		return nil, err
	}
	serving, ceiling := paid.ID, asked.Provider.MaxPrice
	if below(ceiling.Prompt, paid.PromptPrice) || below(ceiling.Completion, paid.CompletionPrice) {
		serving = free.ID
	}
	fields["model"] = json.RawMessage(`"` + serving + `"`)
	delete(fields, "models")
	delete(fields, "provider")
	if data, err = json.Marshal(fields); err != nil {
		return nil, err
	}

	req = req.Clone(req.Context())
	req.Body, req.GetBody, req.ContentLength = io.NopCloser(bytes.NewReader(data)), nil, int64(len(data))
	req.Header.Set(modelHeader, url.QueryEscape(asked.Model))
	if scope := engine.From(req.Context()); scope != nil {
		req.Header.Set(pathHeader, url.QueryEscape(scope.Path()))
	}
	return t.next.RoundTrip(req)
}

func below(ceiling json.Number, price model.USD) bool {
	limit, err := model.ParseUSD(ceiling.String())
	return err == nil && limit.Cmp(price) < 0
}

// prices tells a budget that every model costs what the paid one does.
type prices struct{}

func (prices) List(context.Context) ([]catalog.Model, error) { return nil, nil }

func (prices) Get(_ context.Context, id string) (catalog.Model, error) {
	perToken := func(perMillion model.USD) catalog.Price { return catalog.MustPrice(perMillion.String() + "e-6") }
	return catalog.Model{
		ID: id, ContextLength: contextLength, MaxOutputTokens: contextLength,
		Pricing: catalog.Pricing{Prompt: perToken(paid.PromptPrice), Completion: perToken(paid.CompletionPrice)},
	}, nil
}
