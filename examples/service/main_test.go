package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/agentmesh/agentmesh/examples/internal/standin"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type service struct {
	app      *fxtest.App
	server   *http.Server
	upstream *openroutertest.Server
	logs     *observer.ObservedLogs
}

func start(t *testing.T) *service {
	t.Helper()
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "tea.md"), []byte("Tea.\n\nSteep oolong for four minutes.\n"), 0o600))
	core, logs := observer.New(zap.InfoLevel)
	s := &service{upstream: openroutertest.Start(t), logs: logs}
	s.upstream.Handle(standin.Reply)
	s.app = fxtest.New(t,
		App(openrouter.Config{}),
		Server,
		fxmodule.ReplaceModel(s.upstream.Client()),
		fx.Supply(Settings{Folder: folder}, zap.New(core)),
		fx.Populate(&s.server),
		fx.NopLogger,
	).RequireStart()
	t.Cleanup(s.app.RequireStop)
	return s
}

func call[T any](t *testing.T, s *service, method, path, body string) (status int, reply T) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, "http://"+s.server.Addr+path, strings.NewReader(body))
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	require.NoError(t, json.NewDecoder(resp.Body).Decode(&reply))
	return resp.StatusCode, reply
}

func (s *service) post(t *testing.T, body string) (int, answer) {
	t.Helper()
	return call[answer](t, s, http.MethodPost, "/research", body)
}

func TestResearchAnswersWithStateAndCost(t *testing.T) {
	for topic, reviewed := range map[string]bool{"How do I steep oolong?": false, "Is oolong smoked?": true} {
		t.Run(topic, func(t *testing.T) {
			s := start(t)
			status, got := s.post(t, `{"topic":"`+topic+`"}`)
			require.Equal(t, http.StatusOK, status)
			require.Contains(t, got.State.Draft, "[tea.md:3]\n> Steep oolong for four minutes.")
			require.Equal(t, reviewed, got.State.NeedsReview)
			require.Equal(t, reviewed, strings.Contains(got.State.Draft, "found nothing on: smoked"))
			require.Positive(t, got.Usage.Cost.Sign())
			require.Equal(t, s.upstream.Billed(), got.Usage)

			logged := s.logs.FilterMessage("pipeline_finished").FilterField(zap.String("run_id", got.RunID))
			require.Equal(t, 1, logged.FilterField(zap.String("cost_usd", got.Usage.Cost.String())).Len())
		})
	}
}

func TestAFailedRunStillShowsItsStateAndCost(t *testing.T) {
	s := start(t)
	s.upstream.Script(openroutertest.Say("Notes."), openroutertest.Fail(openroutertest.HTTPError{Status: http.StatusPaymentRequired}))
	status, got := s.post(t, `{"topic":"oolong"}`)
	require.Equal(t, http.StatusBadGateway, status)
	require.Equal(t, Report{Topic: "oolong", Research: "Notes."}, got.State)
	require.Equal(t, s.upstream.Billed().Cost, got.Usage.Cost)
}

func TestABadRequestCostsNothing(t *testing.T) {
	s := start(t)
	for body, want := range map[string]int{
		``:                http.StatusBadRequest,
		`{"topic":" "}`:   http.StatusBadRequest,
		`{"topic":"a"} x`: http.StatusBadRequest,
		`{"topic":"` + strings.Repeat("a", maxBodyBytes) + `"}`: http.StatusRequestEntityTooLarge,
	} {
		status, got := s.post(t, body)
		require.Equal(t, want, status)
		require.NotEmpty(t, got.Error)
	}
	require.Empty(t, s.upstream.Requests())
}

func TestModelsComeFromTheCatalog(t *testing.T) {
	status, ids := call[[]string](t, start(t), http.MethodGet, "/models", "")
	require.Equal(t, http.StatusOK, status)
	require.Contains(t, ids, "openai/gpt-5-mini")
	require.NotContains(t, ids, "example/no-tools")
}

func TestStopLetsARequestFinish(t *testing.T) {
	s := start(t)
	stopping, stopped := make(chan struct{}), make(chan error, 1)
	s.server.RegisterOnShutdown(func() { close(stopping) })
	s.upstream.Handle(func(req openroutertest.Request) openroutertest.Reply {
		if len(s.upstream.Requests()) == 1 {
			go func() { stopped <- s.app.Stop(t.Context()) }()
			<-stopping
		}
		return standin.Reply(req)
	})
	status, got := s.post(t, `{"topic":"oolong"}`)
	require.Equal(t, http.StatusOK, status)
	require.Contains(t, got.State.Draft, "four minutes")
	require.NoError(t, <-stopped)
}
