// Package testenv gives tests what they need from outside the repository.
package testenv

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
)

// Missing skips a test that lacks something, saying what. In CI, where nothing
// may be lacking, it fails the test instead.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatal(what)
	}
	tb.Skip(what)
}

// OpenRouter returns the path of a file in the folder of real OpenRouter data:
// the spec, a catalog snapshot and recorded traffic.
func OpenRouter(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("OPENROUTER_TESTDATA")
	if dir == "" {
		Missing(tb, "OPENROUTER_TESTDATA does not name the folder with OpenRouter's spec, catalog and recordings")
	}
	return filepath.Join(dir, name)
}

// Seed makes the property tests of a package try the same cases on every run,
// unless -rapid.seed asks for others. Call it from TestMain.
func Seed() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
