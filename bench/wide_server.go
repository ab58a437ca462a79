package main

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
)

// bulky is a server of large requests. It answers only those that offer so many
// tools, and have the whole of the file. If there are tools, it first calls one.
type bulky struct{ Tools, FileBytes int }

// file is the same in every process.
func (b bulky) file() []byte {
	data := make([]byte, b.FileBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // cannot fail
	return data
}

// eitherWay is a reply in both of the forms that a client may ask for.
type eitherWay struct{ whole, streamed []byte }

func (b bulky) handler() http.HandlerFunc {
	const page = 7
	arguments := fmt.Sprintf(`{"book":"manual","page":%d}`, page)
	call := eitherWay{wireToolCall("call_0", arguments), wireToolCallStream("call_0", arguments)}
	answer := eitherWay{wireAnswer(finalAnswer), wireStream(strings.SplitAfter(finalAnswer, " "))}
	result, file := quote(pageOf(toolName, page)), base64.StdEncoding.AppendEncode(nil, b.file())

	// One buffer, which the collector cannot take, keeps the server's share small.
	var mu sync.Mutex
	var body bytes.Buffer
	return func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body.Reset()
		if _, err := body.ReadFrom(req.Body); err != nil {
			refuse(w, err)
			return
		}
		rest := body.Bytes()
		if len(file) > 0 && !skipPast(&rest, file) {
			refuse(w, errors.New("the request lacks the file, or a part of it"))
			return
		}
		if offered := bytes.Count(rest, []byte(toolDescription)); offered != b.Tools {
			refuse(w, fmt.Errorf("the request offers %d of %d tools", offered, b.Tools))
			return
		}
		reply := answer
		if b.Tools > 0 && !bytes.Contains(rest, result) {
			reply = call
		}
		contentType, text := "application/json", reply.whole
		if bytes.Contains(rest, []byte(`"stream":true`)) {
			contentType, text = "text/event-stream", reply.streamed
		}
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write(text) // the client reports a reply that it did not get
	}
}
