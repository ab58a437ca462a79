package testenv

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// Temporal is a development server of a test's own.
type Temporal struct {
	// Address is its host and port.
	Address string

	tb      testing.TB
	program string
	port    int
	file    string
	kill    func()
}

// StartTemporal runs the program that AGENTMESH_TEST_TEMPORAL names until the test ends.
func StartTemporal(tb testing.TB) *Temporal {
	tb.Helper()
	s := &Temporal{tb: tb, program: os.Getenv("AGENTMESH_TEST_TEMPORAL"), kill: func() {}}
	if s.program == "" {
		Missing(tb, "AGENTMESH_TEST_TEMPORAL does not name Temporal's command-line program, temporal")
	}
	s.file = filepath.Join(tb.TempDir(), "temporal.db")
	tb.Cleanup(func() { s.kill() })
	// The port is below those that the system hands out, so no other connection takes it during a restart.
	for {
		s.port = 10000 + rand.N(10000)
		s.Address = net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port))
		if free, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", s.Address); err == nil {
			_ = free.Close()
			break
		}
	}
	s.Restart()
	return s
}

// Restart kills the server, and returns once a new one has its data and answers.
func (s *Temporal) Restart() {
	s.tb.Helper()
	// It picks ports for its inner services too, and exits if one has been taken meanwhile.
	var failure []byte
	for range 3 {
		s.kill()
		if failure = s.start(); failure == nil {
			return
		}
	}
	s.tb.Fatalf("Temporal did not start: %s", failure)
}

func (s *Temporal) start() (failure []byte) {
	ctx, cancel := context.WithCancel(context.Background())
	server := exec.CommandContext(ctx, s.program, "server", "start-dev", "--ip", "127.0.0.1", "--port", strconv.Itoa(s.port), "--headless",
		"--db-filename", s.file, "--sqlite-pragma", "synchronous=off", "--log-level", "never",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	server.Env = append(os.Environ(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
	exited := make(chan struct{})
	var said []byte
	go func() {
		defer close(exited)
		out, err := server.CombinedOutput()
		said = fmt.Appendf(out, " (%v)", err)
	}()
	s.kill = func() {
		cancel()
		<-exited
	}
	for {
		select {
		case <-exited:
			return said
		case <-time.After(200 * time.Millisecond):
		}
		// The server answers a little before its namespace does.
		if exec.CommandContext(ctx, s.program, "workflow", "count", "--address", s.Address, "--command-timeout", "5s").Run() == nil {
			return nil
		}
	}
}
