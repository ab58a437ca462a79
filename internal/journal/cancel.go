package journal

import (
	"context"
	"time"

	"github.com/agentmesh/agentmesh/run"
)

// CancelSpace has an open document for each run that somebody wants cancelled. Stored so, the
// wish holds whoever has the run or takes it up next.
const CancelSpace = "cancel"

// WishCancelled stores the wish, which makes a paused run due.
func WishCancelled(ctx context.Context, store run.Store, runID string) error {
	return Offer(ctx, store, run.Document{Space: CancelSpace, Key: runID, RunID: runID, Version: 1, Data: []byte("{}"), Open: true, Due: time.Now()})
}

// HeedWish tells the owner of a run whether to cancel it.
func HeedWish(ctx context.Context, store run.Store, runID string) (cancel bool, err error) {
	wish, err := LookUp(ctx, store, CancelSpace, runID)
	if wish.Due.IsZero() {
		return wish.Open, err
	}
	// Were it to stay due, a run whose undo waits for a person would be taken up again and again.
	wish.Version, wish.Due = wish.Version+1, time.Time{}
	return wish.Open, Offer(ctx, store, wish)
}

// ForgetWish drops one that has been met, or came too late, before a run that has ended goes on.
func ForgetWish(ctx context.Context, store run.Store, runID string) error {
	wish, err := LookUp(ctx, store, CancelSpace, runID)
	if !wish.Open {
		return err
	}
	return Offer(ctx, store, Deletion(wish))
}
