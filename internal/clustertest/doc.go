// Package clustertest has the tests of runs that are spread over workers. It has no code of its own.
//
// Most run twice: on a cluster in memory with SQLite, which needs only Go, and on Temporal with
// PostgreSQL.
package clustertest
