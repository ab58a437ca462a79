package sqlstore

import (
	"database/sql"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/run"
)

func benchBoth(b *testing.B, bench func(b *testing.B, dsn string)) {
	for _, db := range databases {
		b.Run(db.name, func(b *testing.B) { bench(b, db.newDSN(b)) })
	}
}

// chain commits what a run of ten nodes does.
func chain(tb testing.TB, s *Store, id string) error {
	entry := run.Entry{Key: "node/1", Kind: "node", At: time.Now(), Data: make([]byte, 100)}
	entries := []run.Entry{entry, entry, entry}
	err := s.Commit(tb.Context(), starting(id))
	for node := 0; node < 10 && err == nil; node++ {
		err = s.Commit(tb.Context(), run.Batch{Lease: lease(id), Entries: entries[:1+node%3]})
	}
	if err != nil {
		return err
	}
	return s.Commit(tb.Context(), run.Batch{Lease: lease(id), Release: true, Progress: &run.Progress{Status: run.Completed}})
}

// BenchmarkChain alternates a run with ten bare, prepared and synced inserts, so
// that the machine's noise falls on both.
func BenchmarkChain(b *testing.B) {
	benchBoth(b, func(b *testing.B, dsn string) {
		s := open(b, dsn)
		driver := "pgx"
		if s.dialect == sqliteDialect {
			driver, dsn = "sqlite", dsn+".bare?_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=fullfsync(on)"
		}
		db, err := sql.Open(driver, dsn)
		require.NoError(b, err)
		defer db.Close()
		_, err = db.Exec(s.dialect.words.Replace(`CREATE TABLE bare (data {bytes})`))
		require.NoError(b, err)
		insert, err := db.Prepare(`INSERT INTO bare VALUES ($1)`)
		require.NoError(b, err)
		defer insert.Close()

		var ours, bare time.Duration
		for i := 0; b.Loop(); i++ {
			start := time.Now()
			require.NoError(b, chain(b, s, strconv.Itoa(i)))
			ours += time.Since(start)
			start = time.Now()
			for range 10 {
				_, err := insert.Exec(make([]byte, 100))
				require.NoError(b, err)
			}
			bare += time.Since(start)
		}
		b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
		b.ReportMetric(float64(bare)/float64(b.N), "bare-ns/op")
		b.ReportMetric(float64(ours)/float64(bare), "x-bare")
	})
}

func BenchmarkThousandRuns(b *testing.B) {
	benchBoth(b, func(b *testing.B, dsn string) {
		s := open(b, dsn)
		for round := 0; b.Loop(); round++ {
			var group errgroup.Group
			for i := range 1000 {
				group.Go(func() error { return chain(b, s, fmt.Sprint(round, "/", i)) })
			}
			require.NoError(b, group.Wait())
		}
		b.ReportMetric(float64(12_000*b.N)/b.Elapsed().Seconds(), "commits/s")
	})
}

// BenchmarkBesideABusyStore commits while another store on the same database never rests.
func BenchmarkBesideABusyStore(b *testing.B) {
	benchBoth(b, func(b *testing.B, dsn string) {
		busy, s := open(b, dsn), open(b, dsn)
		var (
			group errgroup.Group
			done  atomic.Bool
			worst time.Duration
		)
		for i := range 1000 {
			group.Go(func() (err error) {
				for n := 0; err == nil && !done.Load(); n++ {
					err = busy.Commit(b.Context(), starting(fmt.Sprint(i, "/", n)))
				}
				return err
			})
		}
		defer func() { done.Store(true); require.NoError(b, group.Wait()) }()
		for i := 0; b.Loop(); i++ {
			time.Sleep(10 * time.Millisecond)
			start := time.Now()
			require.NoError(b, s.Commit(b.Context(), starting(strconv.Itoa(i))))
			worst = max(worst, time.Since(start))
		}
		b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
	})
}

// populate adds n runs with a document each. Half of them are paused, and a few are due.
func populate(tb testing.TB, s *Store, n int) {
	text := func(expression string) string {
		if s.dialect.binary {
			return `convert_to(` + expression + `, 'UTF8')`
		}
		return expression
	}
	numbers := fmt.Sprintf(`WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < %d) `, n)
	execute(tb, s, numbers+`INSERT INTO agentmesh_runs SELECT `+text(`'r' || i`)+`, `+text(`'p' || (i % 3)`)+`, `+text(`'s' || (i % 1000)`)+`,
		i, i, CASE WHEN i % 10000 = 0 THEN 'running' WHEN i % 2 = 0 THEN 'completed' ELSE 'paused' END, '', '{}' FROM numbers`)
	execute(tb, s, numbers+`INSERT INTO agentmesh_documents SELECT 'space', `+text(`'k' || i`)+`, 1, `+text(`'r' || i`)+`,
		i % 10000 = 1, CASE WHEN i % 10000 = 1 THEN 1 ELSE {now} * 2 END, '' FROM numbers`)
}

var (
	runFilters = map[string]run.Filter{
		"all":      {},
		"deep":     {After: &run.Info{ID: "r500", Created: timeOf(500)}},
		"pipeline": {Pipeline: "p1", Statuses: []run.Status{run.Running}},
		"subject":  {Pipeline: "p1", Subject: "s7"},
		"period":   {CreatedAfter: timeOf(100), CreatedBefore: timeOf(150)},
		"due":      {Due: true},
		"due-in":   {Due: true, Pipeline: "p1"},
	}
	documentFilters = map[string]run.DocumentFilter{
		"documents":   {Space: "space", After: "k9"},
		"open":        {Space: "space", OnlyOpen: true},
		"of-run":      {Space: "space", RunID: "r1"},
		"open-of-run": {Space: "space", RunID: "r1", OnlyOpen: true},
	}
)

func BenchmarkHundredThousandStored(b *testing.B) {
	benchBoth(b, func(b *testing.B, dsn string) {
		s := open(b, dsn)
		populate(b, s, 100_000)
		if s.dialect == postgresDialect {
			execute(b, s, `ANALYZE agentmesh_runs, agentmesh_documents`) // as the server soon would
		}
		for name, filter := range runFilters {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					found, err := s.Runs(b.Context(), filter)
					require.NoError(b, err)
					require.NotEmpty(b, found)
				}
			})
		}
		for name, filter := range documentFilters {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					found, err := s.Documents(b.Context(), filter)
					require.NoError(b, err)
					require.NotEmpty(b, found)
				}
			})
		}
		b.Run("prune-ten", func(b *testing.B) {
			for i := int64(1); b.Loop(); i++ {
				_, err := s.Prune(b.Context(), timeOf(20*i))
				require.NoError(b, err)
			}
		})
	})
}
