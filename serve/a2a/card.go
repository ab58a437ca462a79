package a2a

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentmesh/agentmesh/serve"
)

const (
	textMode, dataMode = "text/plain", "application/json"

	// extension in a card says that the agent is one of ours, for which a message that is sent
	// again starts nothing.
	extension = "https://github.com/agentmesh/agentmesh/blob/main/docs/a2a.md"
)

// cards returns the card for all, and that for callers with an identity, which adds the schemas.
func cards(p serve.Description, input shape, cfg Config) (public, full *sdk.AgentCard) {
	inputs, outputs := []string{dataMode}, []string{dataMode, textMode}
	if input.isString || input.textField != "" {
		inputs = []string{textMode, dataMode}
	}
	if shapeOf(p.OutputSchema).isString {
		outputs = []string{textMode}
	}
	description := cmp.Or(p.Description, "Runs the pipeline "+p.Name+".")
	draw := func(params map[string]any) *sdk.AgentCard {
		const bearer = "bearer"
		card := &sdk.AgentCard{
			Name: p.Name, Description: description, Version: "1",
			SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface(cfg.URL, sdk.TransportProtocolJSONRPC)},
			Capabilities: sdk.AgentCapabilities{Streaming: true, ExtendedAgentCard: true, Extensions: []sdk.AgentExtension{{
				URI: extension, Description: "A repeated message id starts nothing. The extended card has the schemas.", Params: params,
			}}},
			DefaultInputModes: inputs, DefaultOutputModes: outputs,
			Skills:               []sdk.AgentSkill{{ID: p.Name, Name: p.Name, Description: description, Tags: []string{p.Name}}},
			SecuritySchemes:      sdk.NamedSecuritySchemes{bearer: sdk.HTTPAuthSecurityScheme{Scheme: "Bearer"}},
			SecurityRequirements: sdk.SecurityRequirementsOptions{{bearer: {}}},
		}
		if cfg.Card != nil {
			cfg.Card(card)
		}
		return card
	}
	return draw(nil), draw(map[string]any{"input_schema": p.InputSchema, "output_schema": p.OutputSchema})
}

func (a *service) GetExtendedAgentCard(context.Context, *sdk.GetExtendedAgentCardRequest) (*sdk.AgentCard, error) {
	return a.fullCard, nil
}

// parseURL leaves the text out of its error, since that may hold a password.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return nil, errors.New(`its URL must be like "https://example.com/agent", with no user or password`)
	}
	return u, nil
}
