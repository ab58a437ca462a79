package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// sessionSettings hold whatever the server's defaults are.
//   - The timeout ends the transaction of a frozen process, and frees its locks.
//   - A step must see what was committed while it waited for the run's lock.
//   - A plan outlives the emptiness of the table for which a scan was cheapest.
const sessionSettings = `
	SET idle_in_transaction_session_timeout = '3s';
	SET default_transaction_isolation = 'read committed';
	SET enable_seqscan = off;
	SET jit = off;`

const (
	// Any setting but off syncs, and may also wait for replicas, which is kept.
	synced   = `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
	unsynced = `SET synchronous_commit = off`
)

func openPostgres(ctx context.Context, dsn string, set settings) (*Store, error) {
	config, err := parseURL(dsn)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	durability := synced
	if set.unsynced {
		durability = unsynced
	}
	db := limitPool(stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings+durability)
		return err
	})), set.connections)
	if err = db.PingContext(ctx); err == nil {
		err = postgresDialect.migrate(ctx, db)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db, postgresDialect, pipelineWriter{db}}, nil
}

// parseURL keeps the password out of its own errors and of later ones. Those
// name the host, the user and the database, which is where parts of a password
// end up if it was not escaped.
func parseURL(dsn string) (*pgx.ConnConfig, error) {
	malformed := errors.New("the URL is malformed; its form is postgres://user:password@host:5432/database, " +
		"with any @ : / ? # % or space within a part escaped, such as %40 for @")
	_, rest, _ := strings.Cut(dsn, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, malformed
	}
	config, err := pgx.ParseConfig(dsn)
	if err == nil {
		return config, nil
	}
	// pgx quotes the URL. Without its secrets, it can say what else is wrong.
	bare, err := url.Parse(dsn)
	if err != nil {
		return nil, malformed
	}
	query := bare.Query()
	query.Del("password")
	query.Del("sslpassword")
	bare.User, bare.RawQuery, bare.Fragment = nil, query.Encode(), ""
	if _, err := pgx.ParseConfig(bare.String()); err != nil {
		return nil, fmt.Errorf("the URL is not valid: %w", err)
	}
	return nil, malformed
}
