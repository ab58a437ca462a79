package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

func TestMain(m *testing.M) {
	os.Unsetenv("OPENROUTER_API_KEY")
	goleak.VerifyTestMain(m)
}

// shell invokes the program on one folder, with one stand-in that counts for all.
type shell struct {
	t   *testing.T
	dir string
	srv *openroutertest.Server
}

func newShell(t *testing.T) shell {
	s := shell{t, t.TempDir(), openroutertest.Start(t)}
	s.srv.Handle(standIn)
	return s
}

func (s shell) try(args ...string) (string, error) {
	var out strings.Builder
	err := command(s.t.Context(), append([]string{s.dir}, args...), &out, fxmodule.ReplaceModel(s.srv.Client()))
	return out.String(), err
}

func (s shell) do(args ...string) string {
	s.t.Helper()
	out, err := s.try(args...)
	require.NoError(s.t, err)
	return out
}

func (s shell) waiting() string { return strings.Fields(s.do("list"))[0] }

func (s shell) ledger() []string {
	lines, _ := os.ReadFile(filepath.Join(s.dir, "refunds.csv")) // there is none before a refund
	return strings.Fields(string(lines))
}

func TestRefundIsApprovedAfterARestartAndPaidOnce(t *testing.T) {
	s := newShell(t)
	require.Contains(t, s.do("submit", "shop", "T-1", "Refund order 1042."), `shop/T-1 waits for approval of "refund"`)
	require.Contains(t, s.do("list"), `shop/T-1: refund {"order":"1042"}`)
	require.Contains(t, s.do("continue"), "Nothing to go on with.")
	id := s.waiting()
	s.do("approve", id, "lead")
	_, err := s.try("deny", id, "lead", "too late")
	require.ErrorIs(t, err, harness.ErrDecided)
	require.Empty(t, s.ledger())
	require.Len(t, s.srv.Requests(), 2)

	out := s.do("continue")
	require.Contains(t, out, "Order 1042 has been refunded with $49.95.")
	require.Contains(t, out, s.srv.Billed().String())
	require.Len(t, s.srv.Requests(), 3)
	_, err = s.try("submit", "shop", "T-1", "Refund order 1042.")
	require.ErrorIs(t, err, run.ErrExists)

	require.Contains(t, s.do("submit", "shop", "T-2", "My money back for order 1042!"), "Order 1042 has been refunded")
	require.Len(t, s.srv.Requests(), 6)
	require.Len(t, s.ledger(), 1)
	require.Regexp(t, `^1042,49\.95,\S+$`, s.ledger()[0])
}

func TestRefundsThatAreNotPaid(t *testing.T) {
	s := newShell(t)
	s.do("submit", "shop", "T-1", "Refund order 1043.")
	s.do("deny", s.waiting(), "lead", "it was delivered")
	require.Contains(t, s.do("continue"), "it was delivered")
	require.Contains(t, s.do("submit", "shop", "T-2", "Refund order 2001."), "the policy does not allow")
	require.Contains(t, s.do("submit", "shop", "T-3", "Refund order 7."), `there is no order "7"`)
	require.Contains(t, s.do("submit", "shop", "T-4", "A refund, please."), "tell us the number")
	require.Equal(t, "Nothing waits.\n", s.do("list"))
	require.Empty(t, s.ledger())
}

func TestCapHoldsOverInvocationsAtOnce(t *testing.T) {
	s := newShell(t)
	s.do("list") // so that the database is there
	errs := make([]error, 12)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			_, errs[i] = s.try("submit", "trial", fmt.Sprint(i), "It crashes.")
		})
	}
	wg.Wait()
	served := 0
	for _, err := range errs {
		if _, refused := errors.AsType[*harness.BudgetError](err); !refused {
			require.NoError(t, err)
			served++
		}
	}
	require.Len(t, s.srv.Requests(), served)
	require.Equal(t, 3, served) // then less is left than a call could cost
	require.Negative(t, s.srv.Billed().Cost.Cmp(monthlyCaps["trial"]))
	require.Contains(t, s.do("submit", "shop", "T-1", "It crashes."), "Left for the technical team.")
}

func TestLedgerTakesAKeyOnce(t *testing.T) {
	s := newShell(t)
	for _, key := range []string{"a", "b", "a"} {
		require.NoError(t, office{dir: s.dir}.ledger().add("1", model.MustUSD("2"), key))
	}
	require.Equal(t, []string{"1,2,a", "1,2,b"}, s.ledger())
}

func TestTour(t *testing.T) {
	var out strings.Builder
	require.NoError(t, command(t.Context(), nil, &out))
	first, second, _ := strings.Cut(out.String(), "== Second start")
	require.Contains(t, first, "a local stand-in answers")
	require.Contains(t, first, "shop/T-1 waits for approval")
	require.Contains(t, first, "trial/T-1 (technical)")
	require.Contains(t, second, "shop/T-1 (refund): Thank you for writing. Order 1042 has been refunded")
	require.NotContains(t, second, "(technical)")
	require.Contains(t, second, `is refused: budget for cost: in "tenant/trial"`)
	require.Regexp(t, `== The ledger\n1042,49\.95,\S+\n$`, second)
}

func TestBadArguments(t *testing.T) {
	s := newShell(t)
	for _, args := range [][]string{{}, {"submit", "shop"}, {"approve", "x"}, {"help"}} {
		_, err := s.try(args...)
		require.ErrorIs(t, err, errUsage)
	}
	_, err := s.try("submit", "nobody", "T-1", "Hello.")
	require.ErrorContains(t, err, "there is no tenant")
	_, err = s.try("approve", "x", "lead")
	require.ErrorIs(t, err, run.ErrNotFound)
}
