//go:build unix

package sqlstore

import (
	"errors"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/run"
)

func TestAFrozenProcessIsTakenOver(t *testing.T) {
	for name, entries := range map[string]int{"in one trip": 3, "step by step": 500} {
		t.Run(name, func(t *testing.T) {
			dsn := testenv.Postgres(t)
			s := open(t, dsn)
			p := spawn(t, dsn, "r", 1e9, entries)
			require.NoError(t, p.input.Close())
			p.expect(t, "committed", 2)
			for held := false; !held; {
				require.NoError(t, s.db.QueryRow(`SELECT count(*) > 0 FROM pg_locks
					WHERE locktype = 'advisory' AND classid = 'agentmesh_runs'::regclass`).Scan(&held))
			}
			require.NoError(t, p.Process.Signal(syscall.SIGSTOP))

			takeover := run.Batch{Lease: lease("r"), Acquire: true}
			takeover.Lease.Token = "heir"
			err := run.ErrBusy
			for errors.Is(err, run.ErrBusy) {
				err = s.Commit(t.Context(), takeover)
			}
			require.NoError(t, err)
			length := journalLength(t, s, "r")
			require.Zero(t, length%entries)

			require.NoError(t, p.Process.Signal(syscall.SIGCONT))
			for p.output.Scan() && p.output.Text() == "committed" {
				continue
			}
			require.Contains(t, p.output.Text(), `commit to run "r"`)
			require.Error(t, p.Wait())
			require.Equal(t, length, journalLength(t, s, "r"))
		})
	}
}
