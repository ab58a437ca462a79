package openroutertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentmesh/agentmesh/model"
)

const (
	maxFallbacks = 3
	maxSessionID = 256
)

var validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// validate finds what makes a request a 400 whichever model it is for.
func (c *call) validate() error {
	return cmp.Or(c.checkLimits(), c.checkMessages(), c.checkPairing(), c.checkTools(), c.checkFormat(), c.checkOutputs())
}

func (c *call) checkLimits() error {
	switch w := c.wire; {
	case len(w.Models) > maxFallbacks:
		return fmt.Errorf("'models' array must have %d items or fewer", maxFallbacks)
	case utf8.RuneCountInString(c.SessionID) > maxSessionID:
		return fmt.Errorf("session_id must have %d characters or fewer", maxSessionID)
	case c.MaxTokens < 0:
		return errors.New("max_tokens must not be negative")
	case w.Reasoning.Effort != "" && w.Reasoning.MaxTokens != 0:
		return errors.New("only one of reasoning.effort and reasoning.max_tokens can be specified")
	}
	return nil
}

func (c *call) checkMessages() error {
	if len(c.wire.Messages) == 0 {
		return errors.New("messages: at least one message is required")
	}
	for i, m := range c.wire.Messages {
		if err := m.check(); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return nil
}

func (m chatMessage) check() error {
	textOnly := m.Role == model.RoleSystem || m.Role == model.RoleDeveloper
	switch {
	case m.Role == model.RoleAssistant:
	case !textOnly && m.Role != model.RoleUser && m.Role != model.RoleTool:
		return fmt.Errorf("unknown role %q", m.Role)
	case m.Content == nil:
		return fmt.Errorf("a %s message requires content", m.Role)
	case len(m.ToolCalls) > 0:
		return fmt.Errorf("a %s message cannot have tool_calls", m.Role)
	}
	for _, p := range m.Content {
		if p.Type != "text" && (textOnly || p.toPart() == nil) {
			return fmt.Errorf("a %s message cannot have a part of type %q", m.Role, p.Type)
		}
	}
	return nil
}

// checkPairing wants each tool call answered once, before anything else is said.
func (c *call) checkPairing() error {
	var open []string
	asked := 0
	unanswered := func() error {
		if len(open) == 0 {
			return nil
		}
		return fmt.Errorf("messages[%d]: an assistant message with tool_calls must be followed by a tool message "+
			"for each call; these have none: %s", asked, strings.Join(open, ", "))
	}
	for i, m := range c.wire.Messages {
		if m.Role == model.RoleTool {
			at := slices.Index(open, m.ToolCallID)
			if at < 0 {
				return fmt.Errorf("messages[%d]: tool_call_id %q answers no open call of the preceding assistant message",
					i, m.ToolCallID)
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if err := unanswered(); err != nil {
			return err
		}
		for _, tc := range m.ToolCalls {
			if tc.ID == "" || slices.Contains(open, tc.ID) {
				return fmt.Errorf("messages[%d]: tool call id %q is empty or repeated", i, tc.ID)
			}
			open, asked = append(open, tc.ID), i
		}
	}
	return unanswered()
}

func (c *call) checkTools() error {
	for i, t := range c.wire.Tools {
		if t.Type != typeFunction && !strings.HasPrefix(t.Type, "openrouter:") && !strings.HasPrefix(t.Type, "web_search") {
			return fmt.Errorf("tools[%d]: unknown type %q", i, t.Type)
		}
	}
	seen := map[string]bool{}
	for _, t := range c.Tools {
		if !validName.MatchString(t.Name) {
			return fmt.Errorf("tools: the name %q does not match %s", t.Name, validName)
		}
		if seen[t.Name] {
			return fmt.Errorf("tools: names must be unique, but %q is repeated", t.Name)
		}
		seen[t.Name] = true
		if t.Strict && t.Parameters != nil {
			if err := checkStrict(t.Parameters); err != nil {
				return fmt.Errorf("invalid schema for function %q: %w", t.Name, err)
			}
		}
	}
	// A choice that is a bare word, such as "auto", names no tool.
	var choice toolCall
	if json.Unmarshal(c.wire.ToolChoice, &choice) == nil && choice.Type == typeFunction && !seen[choice.Function.Name] {
		return fmt.Errorf("tool_choice: %q is not among the tools", choice.Function.Name)
	}
	return nil
}

func (c *call) checkFormat() error {
	if c.wire.ResponseFormat.Type != "json_schema" {
		return nil
	}
	if !validName.MatchString(c.Format.Name) {
		return fmt.Errorf("response_format: the name %q does not match %s", c.Format.Name, validName)
	}
	if c.Format.Strict {
		if err := checkStrict(c.Format.Schema); err != nil {
			return fmt.Errorf("invalid schema for response_format %q: %w", c.Format.Name, err)
		}
	}
	return nil
}
