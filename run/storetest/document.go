package storetest

import (
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/run"
)

func (s suite) testVersions() {
	deletion := func(version int64) run.Batch {
		return writing(run.Document{Space: "space", Key: "k", Version: version})
	}
	s.noDocument("k")
	s.ErrorIs(s.try(writing(document("k", 2, "v"))), run.ErrConflict)
	s.ErrorIs(s.try(deletion(2)), run.ErrConflict)
	s.commit(deletion(1))
	s.noDocument("k")

	s.commit(adding(newRun("r", run.Paused)))
	full := run.Document{Space: "space", Key: "k", Version: 1, Data: []byte("\x00\xff"), RunID: "r", Open: true, Due: moment}
	s.commit(writing(full))
	for _, version := range []int64{0, 1, 3} {
		s.ErrorIs(s.try(writing(document("k", version, "v"))), run.ErrConflict)
		s.ErrorIs(s.try(deletion(version)), run.ErrConflict)
	}
	s.Equal(full, s.stored("k"))

	s.commit(writing(document("k", 2, "")))
	s.Equal(document("k", 2, ""), s.stored("k"), "a write replaces every field, and empty data deletes nothing")

	elsewhere := run.Document{Space: "other", Key: "k", Version: 1, Data: []byte("v")}
	s.commit(writing(elsewhere))
	s.commit(deletion(3))
	s.noDocument("k")
	s.ErrorIs(s.try(writing(document("k", 4, "v"))), run.ErrConflict)
	s.commit(writing(document("k", 1, "anew")))

	listed, err := s.store.Documents(s.t.Context(), run.DocumentFilter{Space: "other"})
	s.NoError(err)
	s.Equal([]run.Document{elsewhere}, listed)
}

func (s suite) testDocuments() {
	s.Empty(s.documentKeys(run.DocumentFilter{}))
	s.commit(adding(newRun("r", run.Paused)))
	// No language sorts them like this, nor does UTF-16.
	keys := []string{"", "10", "9", "B", "_", "a", "a b", "ab", "é", "\uffee", "🙂"}
	for i, key := range slices.Backward(keys) {
		doc := document(key, 1, "v")
		doc.Open = i%2 == 1
		if i%3 == 0 {
			doc.RunID = "r"
		}
		s.commit(writing(doc))
	}
	s.commit(writing(run.Document{Space: "space2", Key: "x", Version: 1, Data: []byte("v"), RunID: "r", Open: true}))

	s.Equal(keys, s.documentKeys(run.DocumentFilter{}))
	s.Equal(keys[:2], s.documentKeys(run.DocumentFilter{Limit: 2}))
	s.Equal(keys[4:7], s.documentKeys(run.DocumentFilter{After: "B", Limit: 3}))
	s.Equal(keys[8:], s.documentKeys(run.DocumentFilter{After: "gone"}))
	s.Equal([]string{"10", "B", "a", "ab", "\uffee"}, s.documentKeys(run.DocumentFilter{OnlyOpen: true}))
	s.Equal([]string{"a", "ab"}, s.documentKeys(run.DocumentFilter{OnlyOpen: true, After: "B", Limit: 2}))
	s.Equal([]string{"", "B", "a b", "\uffee"}, s.documentKeys(run.DocumentFilter{RunID: "r"}))
	s.Equal([]string{"B", "\uffee"}, s.documentKeys(run.DocumentFilter{RunID: "r", OnlyOpen: true}))

	var many run.Batch
	for i := range 100 {
		many.Documents = append(many.Documents, document(fmt.Sprint("many", i), 1, "v"))
	}
	s.commit(many)
	s.Len(s.documentKeys(run.DocumentFilter{}), 100)
	s.Len(s.documentKeys(run.DocumentFilter{Limit: 1000}), 100+len(keys))
}
