package durabletest_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/run"
)

// fewestBoundaries is what every run of the desk has. How many more it has depends on
// which commits its branches share.
const fewestBoundaries = 50

func allBoundaries() bool { return os.Getenv("AGENTMESH_TEST_ALL_BOUNDARIES") != "" }

func TestAProcessIsKilledAtAnyBoundary(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, dsn string) {
		store := open(t, dsn)
		killAt := func(boundary int) (killed bool) {
			passed := t.Run(strconv.Itoa(boundary), func(t *testing.T) {
				effects := new(tally)
				before := newSite(t, effects)
				cmd, out := job{DSN: dsn, RunID: t.Name(), At: before.address(), Do: "kill", Boundary: boundary}.command(t)
				err := cmd.Run()
				if killed = out.String() == "killed"; !killed {
					require.NoError(t, err, out)
				}
				before.close()
				takeOver(t, store, t.Name(), before, effects)
			})
			return killed && passed
		}
		if !allBoundaries() {
			for _, boundary := range rand.New(rand.NewPCG(1, uint64(len(t.Name())))).Perm(fewestBoundaries)[:4] {
				killAt(boundary)
			}
			return
		}
		boundary := 0
		for killAt(boundary) {
			boundary++
		}
		require.GreaterOrEqual(t, boundary, fewestBoundaries)
		t.Logf("killed at %d boundaries", boundary)
	})
}

// An odd boundary is a commit that is written, and reported as failed.
func TestTheStoreFailsAtEachCommit(t *testing.T) {
	store := begin(t)
	for commit, failed := 0, true; failed; commit++ {
		boundaries := []int{2*commit + commit%2}
		if allBoundaries() {
			boundaries = []int{2 * commit, 2*commit + 1}
		}
		for _, boundary := range boundaries {
			require.True(t, t.Run(strconv.Itoa(boundary), func(t *testing.T) {
				effects := new(tally)
				before := newSite(t, effects)
				wire := &tripwire{Store: store, at: boundary, trip: func() error { return errBoom }}
				p, err := newDesk(before.address(), wire, shortLease)
				require.NoError(t, err)
				_, err = drive(t.Context(), p, store, t.Name(), effects)
				if failed = int(wire.commits.Load()) > commit; failed {
					require.Error(t, err)
					require.True(t, errors.Is(err, run.ErrSuspended) || commit == 0, err)
					require.EqualValues(t, commit+1, wire.commits.Load(), "it went on committing")
				} else {
					require.NoError(t, err)
				}
				before.close()
				takeOver(t, store, t.Name(), before, effects)
			}))
		}
	}
}

func TestTwoProcessesApproveAfterARestart(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, dsn string) {
		store, effects := open(t, dsn), new(tally)
		at := newSite(t, effects)
		first, out := job{DSN: dsn, RunID: "r", At: at.address(), Do: "begin"}.command(t)
		require.NoError(t, first.Run(), out)
		require.ElementsMatch(t, []string{"item 1", "item 2", "item 3", "mail"}, effects.all())

		approve := job{DSN: dsn, RunID: "r", At: at.address(), Do: "approve", Pause: openPauses(t, store, 1)[0].ID}
		one, saidOne := approve.command(t)
		two, saidTwo := approve.command(t)
		require.NoError(t, errors.Join(one.Start(), two.Start()))
		require.NoError(t, errors.Join(one.Wait(), two.Wait()), "%s\n%s", saidOne, saidTwo)

		require.ElementsMatch(t, []string{"decided: true; " + settledTicket.Verdict, "decided: false; " + settledTicket.Verdict},
			[]string{saidOne.String(), saidTwo.String()})
		require.ElementsMatch(t, deskEffects, effects.all())
		require.Len(t, at.models.Requests(), deskCalls)
	})
}
