package agent

import (
	"encoding/json"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

// CannotCompleteError is the error of a run whose model reported, as
// [Config.CanGiveUp] lets it, that the task cannot be done.
type CannotCompleteError struct {
	// Reason is in the model's words.
	Reason string
}

// Error gives the reason.
func (e *CannotCompleteError) Error() string { return "cannot complete the task: " + e.Reason }

type givingUp struct {
	Reason string `json:"reason"`
}

func (j *job) isGiveUpTool(name string) bool { return j.cfg.CanGiveUp && name == j.prompts.GiveUpTool }

func (j *job) offerGivingUp() error {
	if !j.cfg.CanGiveUp {
		return nil
	}
	return j.offer(model.ToolSpec{
		Name: j.prompts.GiveUpTool, Description: j.prompts.GiveUpToolDescription, Parameters: tool.SchemaOf[givingUp]().JSON(),
	}, "GiveUpTool")
}

// giveUp takes the model at its word, however it wrote the arguments.
func giveUp(arguments string) *CannotCompleteError {
	var given givingUp
	if json.Unmarshal([]byte(arguments), &given) != nil || given.Reason == "" {
		return &CannotCompleteError{arguments}
	}
	return &CannotCompleteError{given.Reason}
}
