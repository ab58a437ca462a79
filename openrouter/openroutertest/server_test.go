package openroutertest_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
)

func TestScriptComesBeforeHandler(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Handle(always(openroutertest.Say("computed")))
	srv.Script(openroutertest.Say("first"))
	srv.Script(openroutertest.Say("second"))
	for _, want := range []string{"first", "second", "computed", "computed"} {
		resp, err := srv.Client().Complete(t.Context(), ask("hi"))
		require.NoError(t, err)
		require.Equal(t, want, resp.Message.Text())
	}
}

func TestNoReplyIsAnErrorThatIsNotRetried(t *testing.T) {
	for want, handler := range map[string]func(openroutertest.Request) openroutertest.Reply{
		`no reply is left for the request that ends with the user message "hi"`: nil,
		"panicked: oops":         func(openroutertest.Request) openroutertest.Reply { panic("oops") },
		"exited without a reply": func(openroutertest.Request) (r openroutertest.Reply) { runtime.Goexit(); return r },
	} {
		srv := openroutertest.Start(t)
		srv.Handle(handler)
		_, err := srv.Client().Complete(t.Context(), ask("hi"))
		require.ErrorContains(t, err, want)
		require.Len(t, srv.Requests(), 1)
	}
}

func TestHandlersRunConcurrently(t *testing.T) {
	const calls = 50
	var arrived, finished sync.WaitGroup
	arrived.Add(calls)
	srv := openroutertest.Start(t)
	srv.Handle(func(r openroutertest.Request) openroutertest.Reply {
		arrived.Done()
		arrived.Wait()
		return openroutertest.Reply{Text: r.LastUserText(), Cost: model.MustUSD("0.01")}
	})
	responses, errs := make([]model.Response, calls), make([]error, calls)
	for i := range calls {
		finished.Go(func() { responses[i], errs[i] = srv.Client().Complete(t.Context(), ask(strconv.Itoa(i))) })
	}
	finished.Wait()

	var total model.Usage
	for i, resp := range responses {
		require.NoError(t, errs[i])
		require.Equal(t, strconv.Itoa(i), resp.Message.Text())
		total = total.Add(resp.Usage)
	}
	require.Equal(t, total, srv.Billed())
	require.Equal(t, "0.5", total.Cost.String())
}

func TestCloseBreaksOffStalledReplies(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	for name, reply := range map[string]func() openroutertest.Reply{
		"silence": func() openroutertest.Reply { return openroutertest.Fail(openroutertest.Silence{}) },
		"delay":   func() openroutertest.Reply { return openroutertest.Reply{Delay: time.Hour} },
		"handler": func() openroutertest.Reply { <-release; return openroutertest.Reply{} },
	} {
		t.Run(name, func(t *testing.T) {
			srv := openroutertest.NewServer()
			arrived, failed := make(chan struct{}), make(chan error)
			srv.Handle(func(openroutertest.Request) openroutertest.Reply {
				close(arrived)
				return reply()
			})
			go func() {
				_, err := srv.Client().Complete(t.Context(), ask("hi"))
				failed <- err
			}()
			<-arrived
			srv.Close()
			srv.Close()
			require.Error(t, <-failed)
		})
	}
}

func TestRequestIsReadBack(t *testing.T) {
	schema := json.RawMessage(`{"type":"object"}`)
	picture := model.Image{MIME: "image/png", Data: []byte{1, 2}, Detail: "low"}
	result := model.ToolResult{CallID: "a", Name: "look", Text: "seen", Media: []model.Part{picture}}
	req := model.Request{
		Model: "example/omni:nitro",
		Messages: []model.Message{
			{Role: model.RoleSystem, Parts: []model.Part{model.Text{Text: "Be brief.", Cache: model.Cache1h}}},
			{Role: model.RoleDeveloper, Parts: []model.Part{model.Text{Text: "Be kind."}}},
			model.User("What is this?", picture,
				model.File{Name: "a.pdf", URL: "https://example.com/a.pdf"},
				model.Audio{MIME: "audio/wav", Data: []byte{3}},
				model.Video{URL: "https://example.com/a.mp4"}),
			model.Assistant("", model.Reasoning{Text: "Hm.", Details: `[{"type":"reasoning.text","text":"Hm.","signature":"s"}]`},
				model.ToolCall{ID: "a", Name: "look", Arguments: `{"b":1,"a":2}`}),
			model.ToolMessage(result),
		},
		Tools:     []model.ToolSpec{{Name: "look", Description: "Looks.", Parameters: schema}},
		Format:    &model.Format{Name: "answer", Schema: schema},
		Routing:   routing.New().DenyDataCollection(),
		SessionID: "s1",
		MaxTokens: 100,
	}
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Say("A picture."))
	_, err := model.Collect(srv.Client().Stream(t.Context(), req))
	require.NoError(t, err)

	got := srv.Requests()[0]
	require.Equal(t, openroutertest.Request{
		Model: req.Model, Messages: req.Messages, Tools: req.Tools, Format: req.Format,
		Stream: true, SessionID: "s1", MaxTokens: 100, Header: got.Header, Body: got.Body,
	}, got)
	require.Equal(t, "application/json", got.Header.Get("Content-Type"))
	require.Equal(t, "Be brief.\n\nBe kind.", got.SystemText())
	require.Equal(t, "What is this?", got.LastUserText())
	require.Equal(t, []model.ToolResult{result}, got.ToolResults())
	require.True(t, got.HasTool("look"))
	require.False(t, got.HasTool("leap"))
	require.JSONEq(t, `{"data_collection":"deny"}`, got.Field("provider"))
	require.Empty(t, got.Field("temperature"))
}

// fatal is a TB that keeps the complaint.
type fatal struct{ message string }

func (*fatal) Helper()                             {}
func (*fatal) Cleanup(func())                      {}
func (f *fatal) Fatalf(format string, args ...any) { f.message = fmt.Sprintf(format, args...) }

func TestBadOptionsFailAtStart(t *testing.T) {
	missing := t.TempDir() + "/missing.json"
	for want, opt := range map[string]openroutertest.Option{
		"at least one model":    openroutertest.WithModels(),
		`"author/slug"`:         openroutertest.WithModels(openroutertest.Model{ID: "bare"}),
		"twice":                 openroutertest.WithModels(openroutertest.Model{ID: "a/b"}, openroutertest.Model{ID: "a/b"}),
		"set Router":            openroutertest.WithModels(openroutertest.Model{ID: "a/b", PromptPrice: model.MustUSD("-1")}),
		"make the recording":    openroutertest.WithReplay(missing),
		"is not a recording":    openroutertest.WithReplay("doc.go"),
		"the service's API key": openroutertest.WithRecording(missing, "", ""),
		"a base URL":            openroutertest.WithRecording(missing, "", "key"),
	} {
		var tb fatal
		openroutertest.Start(&tb, opt)
		require.Contains(t, tb.message, want)
		require.PanicsWithError(t, tb.message, func() { openroutertest.NewServer(opt) })
	}
}
