package sqlstore

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const (
	// Two names and a key must fit the 2,704 bytes of a row in a PostgreSQL index.
	// SQLite is held to the same, so that a program behaves alike on both.
	maxName = 512
	maxKey  = 1024

	maxError = 64 << 10
)

var statuses = []run.Status{run.Running, run.Paused, run.Suspended, run.Completed, run.Failed, run.Cancelled}

// check refuses a batch that cannot be stored.
func check(b run.Batch) error {
	l := b.Lease
	if b.Acquire && (l.RunID == "" || l.Token == "") {
		return errors.New("a lease needs a run id and a token to be acquired")
	}
	err := cmp.Or(fits("run id", l.RunID, maxName), fits("lease's path", l.Path, maxKey))
	if c := b.Create; c != nil {
		if c.ID != "" && l.RunID != "" && c.ID != l.RunID {
			return fmt.Errorf("run %.80q cannot be created under the lease of another", c.ID)
		}
		err = cmp.Or(err, fits("pipeline's name", c.Pipeline, maxName), fits("subject", c.Subject, maxName), known(c.Status))
	}
	if b.Progress != nil {
		err = cmp.Or(err, known(b.Progress.Status))
	}
	for _, d := range b.Documents {
		err = cmp.Or(err, fits("document's space", d.Space, maxName), fits("document's key", d.Key, maxKey),
			fits("document's run id", d.RunID, maxName))
	}
	return err
}

func fits(what, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("the %s %.40q... has %d bytes, and may have at most %d", what, text, len(text), limit)
	}
	return nil
}

func known(status run.Status) error {
	if !slices.Contains(statuses, status) {
		return fmt.Errorf("status %q is none of %q", status, statuses)
	}
	return nil
}

// shorten bounds the text of an error, which must never be why a commit fails.
func shorten(text string) string {
	if len(text) <= maxError {
		return text
	}
	const mark = "..."
	end := maxError - len(mark)
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[end]); back++ {
		end--
	}
	return text[:end] + mark
}

// storedUsage keeps a cost that is not set apart from one of zero.
type storedUsage struct {
	model.Usage
	Cost model.USD `json:"cost,omitzero"`
}

func encodeUsage(u model.Usage) string {
	text, _ := json.Marshal(storedUsage{u, u.Cost}) // numbers and an amount cannot fail
	return string(text)
}

func decodeUsage(text []byte) (model.Usage, error) {
	var stored storedUsage
	err := json.Unmarshal(text, &stored)
	stored.Usage.Cost = stored.Cost
	return stored.Usage, err
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// ceilMicros rounds up, so that a stored time is less just if it is before t.
func ceilMicros(t time.Time) int64 { return t.Add(time.Microsecond - 1).UnixMicro() }

// notNil keeps empty data from being taken for none.
func notNil(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}
