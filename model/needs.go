package model

// Needs is for [Preflight]. Every setting that is set counts as a requirement, since a
// service ignores one that the model lacks. Those that only save money or name the
// caller do not, nor does ParallelToolCalls, which catalogs fail to list.
func (r Request) Needs() Needs {
	n := newNeeds(r.Model, ModalityText)
	n.Fallbacks = r.Fallbacks
	if kinds := r.Modalities(); kinds != nil {
		n.Outputs = kinds
	}
	for _, m := range r.Messages {
		for _, part := range m.Parts {
			// What the model has spoken goes back to it as text.
			if spoken, ok := part.(Audio); ok && m.Role == RoleAssistant && spoken.Transcript != "" {
				part = Text{Text: spoken.Transcript}
			}
			n.read(part)
		}
	}
	for name, set := range map[string]bool{
		"tools":              len(r.Tools) > 0,
		"tool_choice":        len(r.Tools) > 0 && (r.ToolChoice.Forces() || r.ToolChoice.Mode == ToolsNone),
		"response_format":    r.Format != nil && len(r.Format.Schema) == 0,
		"structured_outputs": r.Format != nil && len(r.Format.Schema) > 0,
		"reasoning":          r.Reasoning.On(),
		"max_tokens":         r.MaxTokens > 0,
		"temperature":        r.Temperature != nil,
		"top_p":              r.TopP != nil,
		"top_k":              r.TopK != nil,
		"min_p":              r.MinP != nil,
		"top_a":              r.TopA != nil,
		"frequency_penalty":  r.FrequencyPenalty != nil,
		"presence_penalty":   r.PresencePenalty != nil,
		"repetition_penalty": r.RepetitionPenalty != nil,
		"seed":               r.Seed != nil,
		"stop":               len(r.Stop) > 0,
		"logit_bias":         len(r.LogitBias) > 0,
	} {
		if set {
			n.Parameters[name] = nil
		}
	}
	effort := r.Reasoning.Effort
	if enabled := r.Reasoning.Enabled; effort == "" && enabled != nil && !*enabled {
		effort = "none"
	}
	require(n, "reasoning_effort", effort)
	return n
}

// On reports whether the options ask the model to reason.
func (o ReasoningOptions) On() bool {
	return o.MaxTokens > 0 || o.Effort != "" && o.Effort != "none" || o.Enabled != nil && *o.Enabled
}

// Forces reports whether the model must call a tool.
func (c ToolChoice) Forces() bool { return c.Name != "" || c.Mode == ToolsRequired }
