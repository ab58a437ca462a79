package storetest

import (
	"bytes"
	"context"
	"strings"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

func (s suite) testCreate() {
	s.noRun("r")
	given := run.Info{ID: "r", Pipeline: "triage", Subject: "ann", Created: moment, Updated: moment,
		Status: run.Running, Usage: model.Usage{ModelCalls: 1}}
	lease := newLease("r", long)
	s.commit(run.Batch{Lease: lease, Acquire: true, Create: new(given), Entries: entries("first")})

	got := s.info("r")
	s.True(got.Created.After(moment), "the store sets Created")
	s.False(got.Updated.Before(got.Created), "the store sets Updated")
	given.Created, given.Updated = got.Created, got.Updated
	s.Equal(given, got)
	s.Equal([]run.Info{got}, s.runs(run.Filter{}))

	s.ErrorIs(s.try(adding(newRun("r", run.Failed))), run.ErrExists, "while it is busy")
	s.ErrorIs(s.try(run.Batch{Lease: lease, Create: newRun("r", run.Failed)}), run.ErrExists, "for its owner")
	s.commit(run.Batch{Lease: lease, Release: true})
	s.ErrorIs(s.try(adding(newRun("r", run.Failed))), run.ErrExists, "when it is free")
	s.Equal(got, s.info("r"))
	s.Equal([]string{"first"}, s.journalKeys("r"))

	early := newLease("later", long)
	s.commit(run.Batch{Lease: early, Acquire: true})
	s.noRun("later")
	s.ErrorIs(s.try(adding(newRun("later", run.Running))), run.ErrBusy, "a new id that somebody has leased")
	s.commit(run.Batch{Lease: early, Create: newRun("later", run.Running), Progress: &run.Progress{Status: run.Paused}})
	s.Equal(run.Paused, s.info("later").Status)
}

func (s suite) testProgress() {
	lease := s.start("r", long)
	s.start("other", long)
	before, other := s.info("r"), s.info("other")
	usage := model.Usage{ModelCalls: 1, PromptTokens: 2, CompletionTokens: 3, TotalTokens: 5, CachedTokens: 6,
		CacheWriteTokens: 7, ReasoningTokens: 8, UnpricedCalls: 9, Cost: model.MustUSD("9000000.000000000001")}
	for _, progress := range []run.Progress{
		{Status: run.Paused, Usage: usage},
		{Status: run.Suspended, Error: "stopped", Usage: model.Usage{Cost: model.MustUSD("0")}},
		{Status: run.Failed, Error: "broken"},
		{Status: run.Running},
		{Status: run.Cancelled},
		{Status: run.Completed},
	} {
		s.tick()
		s.commit(run.Batch{Lease: lease, Progress: &progress})
		got := s.info("r")
		s.True(got.Updated.After(before.Updated), "Updated moves with each Progress")
		before.Updated, before.Progress = got.Updated, progress
		s.Equal(before, got)
	}
	s.tick()
	s.commit(run.Batch{Lease: lease, Entries: entries("a")})
	s.Equal(before, s.info("r"), "a batch without Progress")
	s.Equal(other, s.info("other"))

	s.ErrorIs(s.try(run.Batch{Lease: newLease("none", long), Acquire: true, Progress: &run.Progress{Status: run.Failed}}), run.ErrNotFound)
	s.noRun("none")
}

func (s suite) testEntries() {
	lease, other := s.start("r", long), s.start("r2", long)
	s.Empty(s.journal("r"))
	want := []run.Entry{
		{Key: "z", Parent: "p", Kind: "node", At: moment.Add(long), Data: []byte("\x00\xff{ \"b\":1, \"a\":2 }")},
		{Key: "z", Kind: "same key, earlier time", At: moment, Data: []byte{}},
		{},
		{Key: strings.Repeat("long/", 2000), At: moment, Data: bytes.Repeat([]byte{0, 1, 2, 255}, 1<<18)},
	}
	s.commit(run.Batch{Lease: lease, Entries: want[:3]})
	s.commit(run.Batch{Lease: other, Entries: entries("other")})
	s.commit(run.Batch{Lease: lease, Entries: want[3:]})
	s.Equal(want, s.journal("r"))

	many := make([]run.Entry, 300)
	for i := range many {
		many[i] = run.Entry{Key: "k", At: moment, Data: []byte{byte(i >> 8), byte(i)}}
	}
	s.commit(run.Batch{Lease: other, Entries: many})
	s.Equal(append(entries("other"), many...), s.journal("r2"), "a journal is not a page")

	// Neither the caller's bytes nor those that it is given are the store's own.
	many[0].Data[1] = 9
	s.journal("r2")[1].Data[0] = 9
	s.Equal([]byte{0, 0}, s.journal("r2")[1].Data)
}

// A store may refuse odd names, but not mangle them, and it takes any error text.
func (s suite) testText() {
	owner := s.start("owner", long)
	for _, text := range []string{"nul\x00a", "nul\x00b", "\xff\xfe", `\x41 \ ' " % _ $1 ?`, "é世界🙂", "007", "7", "a", "A", "a "} {
		s.commit(run.Batch{Lease: owner, Progress: &run.Progress{Status: run.Failed, Error: text}})
		s.NotEmpty(s.info("owner").Error)

		info := newRun(text, run.Running)
		info.Pipeline, info.Subject = text, text
		doc := document(text, 1, text)
		doc.RunID = text
		b := adding(info, doc)
		b.Entries = []run.Entry{{Key: text, Parent: text, Kind: text, At: moment}}
		if err := s.try(b); err != nil {
			s.True(strings.ContainsRune(text, 0) || strings.ToValidUTF8(text, "") != text, "%q is refused: %v", text, err)
			s.NotErrorIs(err, run.ErrExists)
			continue
		}
		s.Equal([]string{text}, s.ids(run.Filter{Pipeline: text, Subject: text}))
		s.Equal(text, s.info(text).Subject)
		s.Equal(b.Entries, s.journal(text))
		s.Equal(doc, s.stored(text))
		s.Equal([]string{text}, s.documentKeys(run.DocumentFilter{RunID: text}))
	}
	s.commit(run.Batch{Lease: owner, Progress: &run.Progress{Status: run.Failed, Error: strings.Repeat("long ", 1<<18)}})
	s.True(strings.HasPrefix(s.info("owner").Error, "long long "))
}

func (s suite) testAtomicity() {
	lease := s.start("r", long)
	s.commit(writing(document("m", 1, "old")))
	before := s.info("r")
	for _, data := range [][]byte{nil, make([]byte, 1<<17)} {
		b := run.Batch{
			Lease: lease, Release: true,
			Progress:  &run.Progress{Status: run.Completed},
			Entries:   []run.Entry{{Key: "entry", Data: data}},
			Documents: []run.Document{document("a", 1, "new"), document("m", 2, "new"), document("n", 7, "stale"), document("z", 1, "new")},
		}
		s.ErrorIs(s.try(b), run.ErrConflict)
		b.Lease, b.Acquire, b.Release, b.Create = newLease("new", long), true, false, newRun("new", run.Running)
		s.ErrorIs(s.try(b), run.ErrConflict)
	}
	s.Equal(before, s.info("r"))
	s.Empty(s.journal("r"))
	s.Equal([]string{"m"}, s.documentKeys(run.DocumentFilter{}))
	s.Equal(document("m", 1, "old"), s.stored("m"))
	s.NoError(s.try(run.Batch{Lease: lease}), "the lease was not released")
	s.noRun("new")
	s.start("new", long) // nor was this one acquired
	s.Empty(s.journal("new"))
}

// A store need not heed a context, but what it reports must be true.
func (s suite) testEndedContext() {
	ctx, cancel := context.WithCancel(s.t.Context())
	cancel()
	err := s.store.Commit(ctx, writing(document("k", 1, "v")))
	s.tick()
	if err == nil {
		s.stored("k")
		return
	}
	s.ErrorIs(err, context.Canceled)
	s.noDocument("k")
}
