package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/pressly/goose/v3"
)

const versionTable = "agentmesh_versions"

// migrations[n] leads from format n to n+1. One that has been released never changes.
var migrations = []string{`
-- Of two processes that apply a migration at once, the second is rolled back.
CREATE UNIQUE INDEX agentmesh_versions_once ON agentmesh_versions (version_id) WHERE version_id > 0;

CREATE TABLE agentmesh_runs (
	id       {string} NOT NULL PRIMARY KEY,
	pipeline {string} NOT NULL,
	subject  {string} NOT NULL,
	created  BIGINT NOT NULL,
	updated  BIGINT NOT NULL,
	status   TEXT NOT NULL,
	error    {string} NOT NULL,
	usage    {string} NOT NULL
) {clustered};
CREATE INDEX agentmesh_runs_status ON agentmesh_runs (status, created, id);
CREATE INDEX agentmesh_runs_pipeline ON agentmesh_runs (pipeline, status, created, id);
CREATE INDEX agentmesh_runs_subject ON agentmesh_runs (subject, status, created, id) WHERE subject <> '';
CREATE INDEX agentmesh_runs_ended ON agentmesh_runs (status, updated) WHERE status IN ('completed', 'failed', 'cancelled');

CREATE TABLE agentmesh_entries (
	seq    {serial},
	run_id {string} NOT NULL,
	key    {string} NOT NULL,
	parent {string} NOT NULL,
	kind   {string} NOT NULL,
	at     BIGINT NOT NULL,
	data   {bytes}
);
CREATE UNIQUE INDEX agentmesh_entries_run ON agentmesh_entries (run_id, seq);

CREATE TABLE agentmesh_leases (
	run_id  {string} NOT NULL,
	path    {string} NOT NULL,
	token   {string} NOT NULL,
	expires BIGINT NOT NULL,
	PRIMARY KEY (run_id, path)
) {clustered};

CREATE TABLE agentmesh_documents (
	space   {string} NOT NULL,
	key     {string} NOT NULL,
	version BIGINT NOT NULL,
	run_id  {string},
	open    BOOLEAN NOT NULL,
	due     BIGINT,
	data    {bytes} NOT NULL,
	PRIMARY KEY (space, key)
);
CREATE INDEX agentmesh_documents_run ON agentmesh_documents (run_id, space, key) WHERE run_id IS NOT NULL;
CREATE INDEX agentmesh_documents_open ON agentmesh_documents (space, open, key) WHERE open;
CREATE INDEX agentmesh_documents_due ON agentmesh_documents (due, run_id) WHERE due IS NOT NULL;
`}

// format returns the format of the store in db, which is 0 if there is none
// yet, or ErrNewerFormat. It writes nothing.
func (d *dialect) format(ctx context.Context, db *sql.DB) (int, error) {
	var tables, format int
	if err := db.QueryRowContext(ctx, d.hasVersions).Scan(&tables); err != nil || tables == 0 {
		return 0, err
	}
	err := db.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+versionTable).Scan(&format)
	if format > len(migrations) {
		return format, fmt.Errorf("%w: it has format %d, and this version reads up to format %d; upgrade the program",
			ErrNewerFormat, format, len(migrations))
	}
	return format, err
}

// migrate brings db to the current format. It takes no lock that would outlast
// a transaction: whoever loses a race fails, and finds the work done on its next try.
func (d *dialect) migrate(ctx context.Context, db *sql.DB) error {
	return retry(ctx, func() error {
		format, err := d.format(ctx, db)
		if err != nil || format == len(migrations) {
			return err
		}
		var all []*goose.Migration
		for i, script := range migrations {
			up := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, d.words.Replace(script))
				return err
			}}
			all = append(all, goose.NewGoMigration(int64(i+1), up, nil))
		}
		provider, err := goose.NewProvider(d.goose, db, nil,
			goose.WithTableName(versionTable), goose.WithGoMigrations(all...), goose.WithDisableGlobalRegistry(true))
		if err != nil {
			return err
		}
		_, err = provider.Up(ctx)
		return err
	})
}

// retry gives a part of opening a few more tries, since it may have collided
// with another process that is opening the same store.
func retry(ctx context.Context, try func() error) error {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval = 10 * time.Millisecond
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if errors.Is(err, ErrNewerFormat) || errors.Is(err, ErrNotAStore) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(10), backoff.WithMaxElapsedTime(busyTimeout))
	if gaveUp, ok := errors.AsType[*backoff.RetryError](err); ok && ctx.Err() == nil {
		return gaveUp.LastErr
	}
	return err
}
