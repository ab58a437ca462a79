package run

import (
	"github.com/agentmesh/agentmesh/model"
)

// Bill is what some work spent, with a line for each agent and model, sorted by
// agent and then by model.
type Bill []Line

// Line is what one agent spent on one model.
type Line struct {
	// Agent is empty for calls that a node made by itself. What an agent's
	// delegates spent stands under their own names.
	Agent string `json:"agent"`
	// Model is the one that answered or, if none did, the one asked for.
	Model string      `json:"model"`
	Usage model.Usage `json:"usage"`
}

// Total returns the sum of all lines.
func (b Bill) Total() model.Usage {
	var total model.Usage
	for i := range b {
		total = total.Add(b[i].Usage)
	}
	return total
}

// ByModel returns the usage of each model.
func (b Bill) ByModel() map[string]model.Usage { return b.by(func(l Line) string { return l.Model }) }

// ByAgent returns the usage of each agent.
func (b Bill) ByAgent() map[string]model.Usage { return b.by(func(l Line) string { return l.Agent }) }

func (b Bill) by(key func(Line) string) map[string]model.Usage {
	sums := map[string]model.Usage{}
	for _, line := range b {
		sums[key(line)] = sums[key(line)].Add(line.Usage)
	}
	return sums
}
