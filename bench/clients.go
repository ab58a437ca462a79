package main

import (
	"net/http"
	"net/url"

	"charm.land/fantasy"
	fantasyrouter "charm.land/fantasy/providers/openrouter"
	openai "github.com/sashabaranov/go-openai"

	"github.com/agentmesh/agentmesh/openrouter"
)

// Each function here starts a server for a job, and returns a client of it.

const apiKey = "not-a-key"

func meshClient(f *fixture, j job) (*openrouter.Client, error) {
	if err := startServer(f, j); err != nil {
		return nil, err
	}
	client, err := openrouter.New(openrouter.Config{APIKey: apiKey, BaseURL: f.server.baseURL(), DefaultModel: modelID})
	if err == nil {
		f.onClose(client.Close)
	}
	return client, err
}

// fantasyClient uses fantasy's provider for OpenRouter, the one that reads costs.
func fantasyClient(f *fixture, j job) (fantasy.LanguageModel, error) {
	if err := startServer(f, j); err != nil {
		return nil, err
	}
	provider, err := fantasyrouter.New(
		fantasyrouter.WithAPIKey(apiKey),
		fantasyrouter.WithHTTPClient(diverted{pooledClient(f), f.server.origin()}))
	if err != nil {
		return nil, err
	}
	return provider.LanguageModel(f.ctx, modelID)
}

// diverted sends every request to one address, for a provider that has no
// option for its URL.
type diverted struct {
	client *http.Client
	origin *url.URL
}

func (d diverted) Do(req *http.Request) (*http.Response, error) {
	req.URL.Scheme, req.URL.Host, req.Host = d.origin.Scheme, d.origin.Host, d.origin.Host
	return d.client.Do(req)
}

func bareClient(f *fixture, j job) (*openai.Client, error) {
	if err := startServer(f, j); err != nil {
		return nil, err
	}
	cfg := openai.DefaultConfig(apiKey)
	cfg.BaseURL, cfg.HTTPClient = f.server.baseURL(), pooledClient(f)
	return openai.NewClientWithConfig(cfg), nil
}

// pooledClient is what an expert gives a peer: the default pool keeps two idle
// connections, and under load dials for nearly every call. Unlike agentmesh, the
// peers then limit neither the wait for a reply nor its size.
func pooledClient(f *fixture) *http.Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 4096}
	f.onClose(func() error {
		transport.CloseIdleConnections()
		return nil
	})
	return &http.Client{Transport: transport}
}
