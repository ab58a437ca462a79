package journal

import (
	"context"
	"time"

	"github.com/agentmesh/agentmesh/run"
)

// PauseSpace holds a document for each thing that a run has asked of a person. It
// is open until it is decided, and due when it is decided or expires.
const PauseSpace = "pause"

func (j *Journal) pauses(ctx context.Context, keep func(run.Document) bool) (kept []run.Document, err error) {
	for d, err := range Documents(ctx, j.Store, run.DocumentFilter{Space: PauseSpace, RunID: j.RunID, Limit: 500}) {
		if err != nil {
			return nil, err
		}
		if keep(d) {
			kept = append(kept, d)
		}
	}
	return kept, nil
}

// tidyPauses returns the pauses to rewrite as the run comes to this status. One
// that has ended needs no more decisions, and one that pauses again must not be
// taken up for the decisions that it has already seen.
func (j *Journal) tidyPauses(status run.Status) ([]run.Document, error) {
	if !j.hasPauses || status == run.Suspended {
		return nil, nil
	}
	seen := map[string]int64{}
	for _, d := range j.due {
		seen[d.Key] = d.Version
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	documents, err := j.pauses(ctx, func(d run.Document) bool { return seen[d.Key] == d.Version || status.Ended() && d.Open })
	for i := range documents {
		d := &documents[i]
		d.Version, d.Open, d.Due = d.Version+1, false, time.Time{}
	}
	return documents, err
}
