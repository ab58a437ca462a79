package durabletest_test

import (
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// freeze returns once the process has been stopped and woken.
func freeze() error {
	woken := make(chan os.Signal, 1)
	signal.Notify(woken, syscall.SIGCONT)
	defer signal.Stop(woken)
	err := syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	if err == nil {
		<-woken
	}
	return err
}

func TestAProcessFrozenAtItsIntentBeginsNoEffect(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, dsn string) {
		store := open(t, dsn)
		// A resume commits its session, and then the refund's intent.
		for _, boundary := range []int{2, 3} {
			id, effects := strconv.Itoa(boundary), new(tally)
			before := newSite(t, effects)
			p, err := newDesk(before.address(), store, time.Minute)
			require.NoError(t, err)
			_, err = advance(t.Context(), p, id)
			require.ErrorIs(t, err, run.ErrPaused)
			decide(t, store, openPauses(t, store, 1)[0], approved)

			cmd, out := job{DSN: dsn, RunID: id, At: before.address(), Do: "freeze", Boundary: boundary}.command(t)
			require.NoError(t, cmd.Start())
			_, err = syscall.Wait4(cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
			require.NoError(t, err)
			require.Equal(t, boundary-2, recorded(t, store, id, journal.KindIntent, "refund@"))
			takeOver(t, store, id, before, effects)
			entries, err := store.Entries(t.Context(), id, 0)
			require.NoError(t, err)
			requests := len(before.models.Requests())

			require.NoError(t, cmd.Process.Signal(syscall.SIGCONT))
			require.Error(t, cmd.Wait())
			require.Contains(t, out.String(), run.ErrLeaseLost.Error())
			require.ElementsMatch(t, deskEffects, effects.all())
			require.Len(t, before.models.Requests(), requests)
			now, err := store.Entries(t.Context(), id, 0)
			require.NoError(t, err)
			require.Equal(t, entries, now)
		}
	})
}
