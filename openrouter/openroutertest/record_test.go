package openroutertest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

// record returns a second stand-in as the service, a recorder in front of it,
// and the recorder's file.
func record(t *testing.T) (service, recorder *openroutertest.Server, file string) {
	t.Helper()
	service, file = openroutertest.Start(t), filepath.Join(t.TempDir(), "testdata", "chat.json")
	cfg := service.Config()
	return service, openroutertest.Start(t, openroutertest.WithRecording(file, cfg.BaseURL, cfg.APIKey)), file
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Clean(file))
	require.NoError(t, err)
	return string(data)
}

func TestReplayGivesWhatWasRecorded(t *testing.T) {
	bothWays(t, func(t *testing.T, call caller) {
		service, recorder, file := record(t)
		service.Script(openroutertest.Fail(openroutertest.HTTPError{Status: 503}), fullReply(),
			openroutertest.Reply{Text: "Two.", BYOK: true})
		one, two := ask("one"), ask("two")
		one.SessionID = "recorded"
		wantOne, err := call(recorder, one)
		require.NoError(t, err)
		wantTwo, err := call(recorder, two)
		require.NoError(t, err)
		require.Equal(t, service.Billed(), recorder.Billed())
		require.NotContains(t, read(t, file), "user_openroutertest")
		service.Close()

		player := openroutertest.Start(t, openroutertest.WithReplay(file))
		got, err := call(player, two)
		require.NoError(t, err)
		require.Equal(t, wantTwo, got)
		one.SessionID = "replayed"
		got, err = call(player, one)
		require.NoError(t, err)
		require.Equal(t, wantOne, got)
		require.Equal(t, service.Billed(), player.Billed())
		require.Equal(t, "two", player.Requests()[0].LastUserText())

		_, err = call(player, one)
		require.ErrorContains(t, err, "more often than it was recorded")
	})
}

func TestReplayNamesTheDifference(t *testing.T) {
	service, recorder, file := record(t)
	service.Handle(always(openroutertest.Say("ok")))
	long := strings.Repeat("word ", 100)
	post(t, recorder, hi+`,"seed":1,"user":"u1"`)
	post(t, recorder, messages(`{"role":"user","content":"`+long+`cats"}`))
	get(t, recorder, "/models")

	player := openroutertest.Start(t, openroutertest.WithReplay(file, "user"))
	require.Contains(t, errorMessage(t, post(t, player, hi+`,"seed":2`)), "seed is 2, but exchange 1 has 1")
	require.Contains(t, errorMessage(t, post(t, player, hi+`,"seed":1,"top_k":5`)), "top_k is 5, but exchange 1 has absent")
	require.Contains(t, errorMessage(t, get(t, player, "/key")), "no unused exchange has that path")
	require.Equal(t, http.StatusOK, post(t, player, `"user":"u2", "seed":1, `+hi).status)
	require.Regexp(t, `messages\[0\]\.content is …[word ]{40}dogs", but exchange 2 has …[word ]{40}cats"`,
		errorMessage(t, post(t, player, messages(`{"role":"user","content":"`+long+`dogs"}`))))
	for range 2 {
		require.Contains(t, get(t, player, "/models").body, sonnet)
	}
}

func TestReplayDropsWhatWasDropped(t *testing.T) {
	service, recorder, file := record(t)
	service.Script(openroutertest.Reply{Text: "Half", Fault: openroutertest.Drop{}})
	want := post(t, recorder, hi+`,"stream":true`)
	got := post(t, openroutertest.Start(t, openroutertest.WithReplay(file)), hi+`,"stream":true`)
	require.ErrorIs(t, got.err, io.ErrUnexpectedEOF)
	require.Equal(t, want.body, got.body)
}

func TestRecordingHoldsNoSecret(t *testing.T) {
	const key = "secret-service-key"
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "visit=secret-cookie")
		w.Header().Set("X-Provider-Name", key)
		switch {
		case r.Header.Get("Authorization") != "Bearer "+key:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/key":
			_, _ = io.WriteString(w, `{"data":{"label":"secret...key","creator_user_id":"secret"}}`)
		case r.URL.Path == "/audio/speech":
			_, _ = io.WriteString(w, "\xff\xfe")
		default:
			_, _ = io.WriteString(w, `{"message":"`+key+` of secret-account","text":"{\"user_id\":\"ada\"}","user_id": "secret-account"}`)
		}
	}))
	defer service.Close()
	file := filepath.Join(t.TempDir(), "chat.json")
	recorder := openroutertest.Start(t, openroutertest.WithRecording(file, service.URL, key))

	require.JSONEq(t, `{"message":"REDACTED of REDACTED","text":"{\"user_id\":\"ada\"}","user_id":"REDACTED"}`,
		post(t, recorder, `"user":"`+key+`"`).body)
	get(t, recorder, "/key")
	send(t, recorder, http.MethodPost, "/audio/speech", "not JSON")
	require.NotContains(t, read(t, file), "secret")
	require.NotContains(t, read(t, file), recorder.Config().APIKey)

	player := openroutertest.Start(t, openroutertest.WithReplay(file))
	require.Equal(t, "\xff\xfe", send(t, player, http.MethodPost, "/audio/speech", "not JSON").body)
}

func TestFailureToSaveIsHeard(t *testing.T) {
	service, recorder, file := record(t)
	service.Script(openroutertest.Say("ok"))
	require.NoError(t, os.Mkdir(file, 0o750))
	_, err := recorder.Client().Complete(t.Context(), ask("hi"))
	require.ErrorIs(t, err, model.ErrInvalidRequest)
	require.ErrorContains(t, err, "cannot save the recording")
}
