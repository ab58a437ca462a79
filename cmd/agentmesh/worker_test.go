//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

const spreadFile = `name: spread
agents:
  each:
    agent: {role: Writer}
    map: {over: "['a', 'b']", distributed: true}
  send: {dependsOn: each, approval: 'Send?', distributed: true, text: '{{outputs.each}}'}
`

func TestAWorkerSharesTheRunsOfAServer(t *testing.T) {
	cluster := []string{"w.yaml", "--temporal", testenv.StartTemporal(t).Address, "--max-parts", "1"}
	d := newDesk(t)
	d.write("w.yaml", spreadFile)
	var both sync.WaitGroup
	both.Add(2)
	service := d.service()
	service.Handle(func(openroutertest.Request) openroutertest.Reply {
		both.Done()
		both.Wait() // which takes the one slot of each process
		return openroutertest.Say("written")
	})
	s, worker := d.serve(cluster...), d.spawn(append([]string{"worker"}, cluster...)...)
	worker.await("Working on spread")
	id := s.begin(s.owner, "spread", `"Go."`)
	s.once(run.Paused, id)
	s.stop()

	d.do(exitOK, "runs", "approve", id)
	for decoded[struct{ Status run.Status }](d, exitOK, "runs", "show", id).Status != run.Completed {
		time.Sleep(50 * time.Millisecond)
	}
	require.NoError(t, worker.cmd.Process.Signal(syscall.SIGINT))
	worker.end(exitOK)
	require.Contains(t, d.do(exitOK, "runs", "resume", id).out, "written")
	require.Len(t, service.Requests(), 2)
}

func TestAWorkerNeedsAServer(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	require.Contains(t, d.do(exitUsage, "worker", "w.yaml").err, "--temporal")
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	address := other.Listener.Addr().String()
	require.Contains(t, d.do(exitSetup, "worker", "w.yaml", "--temporal", address).err, "temporal at "+address)
}
