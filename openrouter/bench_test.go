package openrouter_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentmesh/agentmesh/model"
)

func benchComplete(b *testing.B, req model.Request) {
	client := once(b, plain(hello))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := client.Complete(b.Context(), req); err != nil {
			b.Fatal(err)
		}
	}
}

// benchStream delivers the stream in pieces of the size of a TLS record.
func benchStream(b *testing.B, stream string) {
	client := once(b, streamed(stream).inPieces(16<<10))
	b.ReportAllocs()
	b.SetBytes(int64(len(stream)))
	for b.Loop() {
		if _, err := collect(b, client); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkPlainCall(b *testing.B) { benchComplete(b, hi) }

func BenchmarkHistoryOf100Turns(b *testing.B) {
	var req model.Request
	text := strings.Repeat("Some \"words\" of text.\n", 25)
	for i := range 100 {
		id := fmt.Sprint("call-", i)
		req.Messages = append(req.Messages, model.User(text), model.Assistant(text,
			model.Reasoning{Details: `[{"type":"reasoning.text","text":` + quote(text) + `,"signature":"` + id + `"}]`},
			model.ToolCall{ID: id, Name: "find", Arguments: `{"text":"Go"}`},
		), model.ToolMessage(model.ToolResult{CallID: id, Text: text}))
	}
	benchComplete(b, req)
}

func BenchmarkAttachmentOf20MB(b *testing.B) {
	file := model.File{MIME: "application/pdf", Data: make([]byte, 20<<20)}
	b.SetBytes(int64(len(file.Data)))
	benchComplete(b, model.Request{Messages: []model.Message{model.User("Read", file)}})
}

func BenchmarkStreamOf2000Chunks(b *testing.B) {
	for _, c := range [][2]string{
		{"text", `"content":"word "`},
		{"reasoning", `"reasoning":"word ","reasoning_details":[{"type":"reasoning.text","text":"word ","format":"unknown","index":0}]`},
		{"arguments", `"tool_calls":[{"index":0,"function":{"arguments":"word "}}]`},
	} {
		chunk := `{"id":"gen-1762179802-abcdefghijklmnopqrst","provider":"Alpha","model":"a/b","object":"chat.completion.chunk",` +
			`"created":1762179802,"choices":[{"index":0,"delta":{"role":"assistant",` + c[1] + `},"finish_reason":null,"native_finish_reason":null}]}`
		b.Run(c[0], func(b *testing.B) { benchStream(b, whole(slices.Repeat([]string{chunk}, 2000)...)) })
	}
}

// The rate in MB/s must not fall as an event grows, whatever its lines are like.
func BenchmarkLargeEvent(b *testing.B) {
	for _, mb := range []int{1, 10} {
		b.Run(fmt.Sprintf("one line/%dMB", mb), func(b *testing.B) { benchStream(b, whole(says(strings.Repeat("x", mb<<20)))) })
		b.Run(fmt.Sprintf("many lines/%dMB", mb), func(b *testing.B) {
			benchStream(b, strings.Repeat(": keeping alive\n", mb<<16)+whole(says("x")))
		})
	}
}
