package durabletest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

const (
	jobVariable = "AGENTMESH_TEST_DURABLE_JOB"
	// shortLease keeps the parent from waiting long for a child that has died.
	shortLease = 30 * time.Millisecond
)

// job is what a child process is to do at the desk.
type job struct {
	DSN, RunID string
	At         address
	// Do is "kill" or "freeze" to drive the run and do that at Boundary, "begin" to go up
	// to the first pause, "approve" to decide Pause and resume, or "film" to buy a video
	// from Service and be killed at Boundary.
	Do       string
	Boundary int
	Pause    string

	Service, Key string
}

func (j job) command(t *testing.T) (*exec.Cmd, *bytes.Buffer) {
	text, err := json.Marshal(j)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	cmd, out := exec.CommandContext(t.Context(), self), new(bytes.Buffer)
	cmd.Env = append(os.Environ(), jobVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	return cmd, out
}

func childMain(text string) int {
	var j job
	err := json.Unmarshal([]byte(text), &j)
	if err == nil {
		err = j.do(context.Background())
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

func (j job) do(ctx context.Context) error {
	store, err := sqlstore.Open(ctx, j.DSN)
	if err != nil {
		return err
	}
	defer store.Close()
	wire, lease := &tripwire{Store: store, at: j.Boundary, trip: die}, shortLease
	switch j.Do {
	case "film":
		return j.film(ctx, wire)
	case "freeze":
		wire.trip = freeze
	case "begin", "approve":
		wire.at, lease = -1, time.Minute
	}
	p, err := newDesk(j.At, wire, lease)
	if err != nil {
		return err
	}
	switch j.Do {
	case "begin":
		if _, err = advance(ctx, p, j.RunID); errors.Is(err, run.ErrPaused) {
			return nil
		}
		return fmt.Errorf("the run did not pause: %w", err)
	case "approve":
		err := harness.Decide(ctx, store, j.Pause, harness.Decision{By: "ops", Approved: true})
		if err != nil && !errors.Is(err, harness.ErrDecided) {
			return err
		}
		res, failed := p.Resume(ctx, j.RunID)
		fmt.Printf("decided: %t; %s", err == nil, res.State.Verdict)
		return failed
	}
	_, err = drive(ctx, p, store, j.RunID, new(tally))
	return err
}

func die() error {
	fmt.Print("killed")
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		if err = self.Kill(); err == nil {
			time.Sleep(time.Hour)
		}
	}
	return err
}
