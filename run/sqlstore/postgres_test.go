package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/testenv"
	"github.com/agentmesh/agentmesh/run"
)

func TestNoErrorHasThePassword(t *testing.T) {
	// This server hangs up on everybody.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	host := listener.Addr().String()
	for _, dsn := range []string{
		"postgres://ann:sesame@" + host + "/db",
		"postgresql://" + host + "/db?user=ann&password=sesame",
	} {
		_, err := Open(t.Context(), dsn)
		require.ErrorContains(t, err, "sqlstore: open PostgreSQL: ")
		require.ErrorContains(t, err, "ann")
		require.NotContains(t, fmt.Sprintf("%+v", err), "sesame")
	}
	for dsn, want := range map[string]string{
		"postgres://ann:sesame@db/x?sslmode=never":                      "sslmode is invalid",
		"postgres://db/x?password=sesame&sslpassword=sesame&sslmode=no": "sslmode is invalid",
		"postgres://ann:sesame@db:port/x":                               "malformed",
		"postgres://ann:sesame%zz@db/x":                                 "malformed",
		"postgres://ann:1/sesame@db/x":                                  "malformed",
		"postgres://ann:open@sesame@db/x":                               "malformed",
		"postgres://ann:1?sesame@db/x":                                  "malformed",
		"postgres://ann:1#sesame@db/x":                                  "malformed",
		"postgres://ann:sesame/x":                                       "malformed",
		"postgres://db/x?password=open&sesame":                          "malformed",
	} {
		_, err := parseURL(dsn)
		require.ErrorContains(t, err, want, dsn)
		require.NotContains(t, err.Error(), "sesame", dsn)
	}
}

func TestPostgreSQLSyncsByDefault(t *testing.T) {
	dsn := testenv.Postgres(t)
	for _, c := range []struct {
		server, want string
		options      []Option
	}{{"off", "on", nil}, {"remote_apply", "remote_apply", nil}, {"on", "off", []Option{WithoutSync()}}} {
		var got string
		s := open(t, dsn+"&synchronous_commit="+c.server, c.options...)
		require.NoError(t, s.db.QueryRow(`SHOW synchronous_commit`).Scan(&got))
		require.Equal(t, c.want, got)
	}
}

func TestPostgreSQLCommitsTellTheTruth(t *testing.T) {
	dsn := testenv.Postgres(t)
	s, other := open(t, dsn), open(t, dsn)
	tx, err := other.db.Begin()
	require.NoError(t, err)
	_, err = tx.Exec(`SET LOCAL idle_in_transaction_session_timeout = 0; LOCK agentmesh_leases`)
	require.NoError(t, err)

	// The server has the whole of a small batch, but not the COMMIT of a large one.
	for _, size := range []int{1, maxPipelined} {
		ctx, cancel := context.WithTimeout(t.Context(), grace/2)
		b := starting(fmt.Sprint(size))
		b.Entries = []run.Entry{{Data: make([]byte, size)}}
		err := s.Commit(ctx, b)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, size == 1, errors.Is(err, ErrOutcomeUnknown), err)
	}
	require.NoError(t, tx.Rollback())
	require.NoError(t, s.Commit(t.Context(), starting(fmt.Sprint(maxPipelined))))

	// A connection that is lost in mid-commit leaves the outcome open, and is replaced.
	err = s.writer.write(t.Context(), []step{{statement: `SELECT pg_terminate_backend(pg_backend_pid())`}})
	require.ErrorIs(t, err, ErrOutcomeUnknown)
	require.NoError(t, s.Commit(t.Context(), starting("next")))
}
