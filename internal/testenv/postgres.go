package testenv

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"
)

// Postgres returns the URL of a new, empty schema on the server that
// AGENTMESH_TEST_POSTGRES names. Child processes can use it too. The schema is
// dropped when the test ends.
//
// The test must link run/sqlstore, which registers the driver. Importing that
// here would put it into every package's tests.
func Postgres(tb testing.TB) string {
	tb.Helper()
	server := os.Getenv("AGENTMESH_TEST_POSTGRES")
	if server == "" {
		Missing(tb, "AGENTMESH_TEST_POSTGRES does not name a PostgreSQL server, as in postgres://user@127.0.0.1/database")
	}
	address, err := url.Parse(server)
	if err != nil {
		tb.Fatal("AGENTMESH_TEST_POSTGRES is not a URL")
	}
	exec := func(statement string) {
		db, err := sql.Open("pgx", server)
		if err != nil {
			tb.Fatalf("the test must import run/sqlstore: %v", err)
		}
		defer db.Close()
		if _, err := db.Exec(statement); err != nil {
			tb.Fatalf("%s: %v", statement, err)
		}
	}
	schema := "test_" + strings.ToLower(rand.Text())
	exec("CREATE SCHEMA " + schema)
	tb.Cleanup(func() { exec("DROP SCHEMA " + schema + " CASCADE") })

	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // PostgreSQL's URLs have no + for a space
	return address.String()
}
