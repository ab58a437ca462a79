// Package sqlstore keeps runs in SQLite or PostgreSQL, so that they outlive
// their process.
//
// Give [Open] a file path for SQLite, which needs no server and suits one
// machine, or a postgres:// URL for processes on several. The result is a
// [run.Store]. Under fx, [Module] opens and closes it.
//
// A commit is synced to disk before it returns, and concurrent commits share
// their syncs. Leases are judged by the database's clock.
//
// Both databases run the same statements. A write is a list of steps, some of
// which refuse it unless they change a row (commit.go, delete.go). Only the way
// in which the list reaches the database differs: SQLite has one writer that
// takes many lists into a transaction (writer.go), and PostgreSQL gets each list
// in one round trip (pipeline.go).
package sqlstore
