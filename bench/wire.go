package main

import (
	"encoding/json"
	"fmt"
)

// The replies here have every field that OpenRouter's have, since a client pays
// for those that it skips too.

const (
	modelID   = "anthropic/claude-haiku-4.5"
	wireHead  = `"id":"gen-1777319796-ug8Nx1UYcyazw6kXAE7h","created":1777319796,"model":"` + modelID + `","provider":"Anthropic"`
	wireUsage = `"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":15,"cost":0.000035,"is_byok":false,` +
		`"prompt_tokens_details":{"cached_tokens":0,"cache_write_tokens":0,"audio_tokens":0,"video_tokens":0},` +
		`"cost_details":{"upstream_inference_cost":0.000035,"upstream_inference_prompt_cost":0.00001,"upstream_inference_completions_cost":0.000025},` +
		`"completion_tokens_details":{"reasoning_tokens":0,"image_tokens":0,"audio_tokens":0}}`

	wireStopped = `"finish_reason":"stop","native_finish_reason":"end_turn"`
	wireCalling = `"finish_reason":"tool_calls","native_finish_reason":"tool_use"`
	wireGoingOn = `"finish_reason":null,"native_finish_reason":null`
)

func wireToolCall(id, arguments string) []byte {
	return wireCompletion(wireCalling, wireCall(id, arguments))
}

func wireCall(id, arguments string) string {
	return fmt.Sprintf(`"content":null,"tool_calls":[{"type":"function","index":0,"id":%s,"function":{"name":%s,"arguments":%s}}]`,
		quote(id), quote(toolName), quote(arguments))
}

func wireAnswer(text string) []byte {
	return wireCompletion(wireStopped, `"content":`+string(quote(text)))
}

func wireCompletion(finish, message string) []byte {
	return fmt.Appendf(nil, `{%s,"object":"chat.completion","system_fingerprint":null,"choices":[{"index":0,"logprobs":null,%s,`+
		`"message":{"role":"assistant","refusal":null,"reasoning":null,%s}}],%s}`, wireHead, finish, message, wireUsage)
}

func wireStream(pieces []string) []byte {
	deltas := make([]string, len(pieces))
	for i, piece := range pieces {
		deltas[i] = `"content":` + string(quote(piece))
	}
	return wireChunks(wireStopped, deltas...)
}

func wireToolCallStream(id, arguments string) []byte {
	return wireChunks(wireCalling, wireCall(id, arguments))
}

// wireChunks has a chunk for each delta, one that finishes, and one with the usage.
func wireChunks(finish string, deltas ...string) []byte {
	stream := []byte(": OPENROUTER PROCESSING\n\n")
	add := func(delta, finish, rest string) {
		stream = fmt.Appendf(stream, `data: {%s,"object":"chat.completion.chunk","choices":[{"index":0,`+
			`"delta":{%s,"role":"assistant"},%s}]%s}`+"\n\n", wireHead, delta, finish, rest)
	}
	for _, delta := range deltas {
		add(delta, wireGoingOn, "")
	}
	add(`"content":""`, finish, "")
	add(`"content":""`, finish, ","+wireUsage)
	return append(stream, "data: [DONE]\n\n"...)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return quoted
}
