package sqlstore

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/run"
)

// child is the other process. Once its input is closed, it opens the store and
// commits a number of batches of some entries each, saying so after each.
func child(job, dsn string) int {
	var (
		id               string
		batches, entries int
	)
	ctx := context.Background()
	_, _ = fmt.Sscan(job, &id, &batches, &entries)
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
	s, err := Open(ctx, dsn)
	b := starting(id)
	b.Lease.TTL = time.Microsecond
	for i := 0; i < batches && err == nil; i++ {
		b.Entries = make([]run.Entry, entries)
		if err = s.Commit(ctx, b); err == nil {
			fmt.Println("committed")
		}
		b.Acquire, b.Create = false, nil
	}
	if err == nil {
		err = s.Close()
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

type process struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Scanner
}

func spawn(t *testing.T, dsn, id string, batches, entries int) process {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0",
		"SQLSTORE_TEST_DSN="+dsn, fmt.Sprintf("SQLSTORE_TEST_JOB=%s %d %d", id, batches, entries))
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	p := process{cmd, input, bufio.NewScanner(output)}
	p.expect(t, "ready", 1)
	return p
}

func (p process) expect(t *testing.T, line string, times int) {
	t.Helper()
	for range times {
		require.True(t, p.output.Scan())
		require.Equal(t, line, p.output.Text())
	}
}

func journalLength(t *testing.T, s *Store, id string) int {
	journal, err := s.Entries(t.Context(), id, 0)
	require.NoError(t, err)
	return len(journal)
}

func TestProcessesOpenANewStoreAtOnceAndShareIt(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		var all []process
		for i := range 5 {
			all = append(all, spawn(t, dsn, strconv.Itoa(i), 20, 2))
		}
		for _, p := range all {
			require.NoError(t, p.input.Close())
		}
		s := open(t, dsn)
		for i, p := range all {
			p.expect(t, "committed", 20)
			require.NoError(t, p.Wait())
			require.Equal(t, 40, journalLength(t, s, strconv.Itoa(i)))
		}
	})
}

func TestAKilledProcessLosesNoCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, dsn string) {
		p := spawn(t, dsn, "r", 1e9, 3)
		require.NoError(t, p.input.Close())
		p.expect(t, "committed", 10)
		require.NoError(t, p.Process.Kill())
		reported := 10
		for p.output.Scan() {
			reported++
		}
		require.Error(t, p.Wait())
		require.Contains(t, []int{3 * reported, 3 * (reported + 1)}, journalLength(t, open(t, dsn), "r"))
	})
}
