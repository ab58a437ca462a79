package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/cmd/agentmesh/internal/standin"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/workflow"
	"github.com/agentmesh/agentmesh/workflow/folders"
)

const (
	defaultModel  = "openai/gpt-5-mini"
	offlineNotice = "Offline: a local stand-in answers, so answers and costs are not real."
)

var errNoKey = failf(exitSetup, "OPENROUTER_API_KEY is not set; set it, or begin a run with --offline to try the local stand-in")

// serviceConfig returns that of the real service.
func serviceConfig() (openrouter.Config, error) {
	cfg := openrouter.Config{APIKey: strings.TrimSpace(os.Getenv("OPENROUTER_API_KEY")), BaseURL: os.Getenv("OPENROUTER_BASE_URL")}
	if cfg.APIKey == "" {
		return cfg, errNoKey
	}
	return cfg, nil
}

func newClient(cfg openrouter.Config) (*openrouter.Client, error) {
	client, err := openrouter.New(cfg)
	if err != nil {
		return nil, failf(exitSetup, "check OPENROUTER_API_KEY and OPENROUTER_BASE_URL: %w", err)
	}
	return client, nil
}

// host is what a recipe's workflow runs with.
type host struct {
	workflow.Host
	grant   *folders.Grant
	servers servers
	client  *openrouter.Client // nil if there is no key
	standIn *standin.StandIn   // nil unless offline
}

func openHost(ctx context.Context, r *recipe, maxCost model.USD, offlineDelay time.Duration) (_ *host, err error) {
	h := &host{grant: r.Grants.folders(), servers: servers{binding: &r.MCP}}
	h.Host = workflow.Host{
		Chat: noChat{}, Types: r.Types.schemas(), OpenWorkspace: h.grant.Open, Ceiling: r.Grants.ceiling(), Budget: harness.Budget{MaxCost: maxCost},
		OpenServer: h.servers.opener(ctx),
	}
	cfg, noKey := serviceConfig()
	if r.Offline {
		if h.standIn, err = standin.Start([]byte(r.Workflow), offlineDelay); err != nil {
			return nil, err
		}
		cfg = h.standIn.Config()
	} else if noKey != nil {
		return h, nil //nolint:nilerr // not every workflow needs a model
	}
	cfg.DefaultModel = r.Model
	if h.client, err = newClient(cfg); err != nil {
		h.close()
		return nil, err
	}
	h.Chat = h.client
	return h, nil
}

func (h *host) close() {
	_ = h.grant.Close()
	h.servers.close()
	if h.client != nil {
		_ = h.client.Close()
	}
	if h.standIn != nil {
		h.standIn.Close()
	}
}
