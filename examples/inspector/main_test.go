package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/serve"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is the program, as its printed address gives it.
type site struct {
	t          *testing.T
	url, token string
}

func start(t *testing.T) site {
	t.Setenv("OPENROUTER_API_KEY", "")
	ctx, stop := context.WithCancel(context.Background())
	printed, out := io.Pipe()
	ended := make(chan error)
	go func() { err := host(ctx, out, 0); out.Close(); ended <- err }()
	t.Cleanup(func() { stop(); require.NoError(t, <-ended) })

	lines := bufio.NewScanner(printed)
	require.True(t, lines.Scan())
	assert.Contains(t, lines.Text(), "a local stand-in answers")
	require.True(t, lines.Scan())
	require.Regexp(t, `^Open http://127\.0\.0\.1:\d+/#token=\w{26}$`, lines.Text())
	url, token, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "Open "), "#token=")
	return site{t, url, token}
}

func (s site) send(method, path, body string) *http.Response {
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	req.Header.Set("Authorization", "Bearer "+s.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	return resp
}

func (s site) ask[T any](method, path, body string) (answer T) {
	resp := s.send(method, path, body)
	defer resp.Body.Close()
	require.NoError(s.t, json.NewDecoder(resp.Body).Decode(&answer))
	return answer
}

func (s site) await(id, status string) serve.Report {
	resp := s.send("GET", "runs/"+id+"/events", "")
	defer resp.Body.Close()
	for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), `"status":"`+status+`"`) {
			break
		}
	}
	report := s.ask[serve.Report]("GET", "runs/"+id, "")
	require.EqualValues(s.t, status, report.Status, report.Error)
	return report
}

func TestARefundWaitsForApproval(t *testing.T) {
	s := start(t)
	id := s.ask[serve.Run]("POST", "pipelines/support/runs", `{"input": {"order": "1042", "message": "The lid is cracked."}}`).ID
	pause := s.await(id, "paused").Pauses[0]
	require.Equal(t, []string{"orders/1042"}, pause.Resources)

	s.ask[serve.Run]("POST", "pauses/"+pause.ID+"/decision", `{"approved": true}`)
	report := s.await(id, "completed")
	require.Contains(t, string(report.Output), "Order 1042 has been refunded with $49.95.")
	require.Len(t, report.Bill.ByModel(), 2)
}

func TestALateParcelIsOnlyExplained(t *testing.T) {
	s := start(t)
	id := s.ask[serve.Run]("POST", "pipelines/support/runs", `{"input": {"order": "1044", "message": "Where is it?"}}`).ID
	require.JSONEq(t, `"Thank you for writing. A parcel is refunded once it is 14 days late."`, string(s.await(id, "completed").Output))
}

func TestAnotherTokenIsRefused(t *testing.T) {
	s := start(t)
	s.token += "x"
	require.Equal(t, http.StatusUnauthorized, s.ask[serve.Problem]("GET", "runs", "").Status)
}
