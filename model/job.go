package model

import (
	"context"
	"strings"
)

// Remote is work that a service does by itself, and that outlasts the call which starts
// it, such as a [VideoMaker] or a [Batcher]. Cancelling a context does not stop it.
type Remote[Req, Res any] interface {
	// Start buys the job, and returns it as pending. A run that is resumed, or a node that is
	// retried, gets the job that it started before.
	Start(ctx context.Context, req Req) (Job[Res], error)
	// Poll looks at a job, from any process. A job that has failed is no error of Poll.
	Poll(ctx context.Context, ticket Ticket) (Job[Res], error)
}

// Ticket names a job. It holds no secret, and can be stored.
type Ticket string

// Name returns the part of t that its adapter gave it. The rest finds the job in the books.
func (t Ticket) Name() string {
	name, _ := t.split()
	return name
}

func (t Ticket) split() (name, hold string) {
	if i := strings.LastIndexByte(string(t), '#'); i >= 0 {
		return string(t[:i]), string(t[i+1:])
	}
	return string(t), ""
}

// ErrOutcomeUnknown is the failure of a Start that may have bought its job all the same.
// Nothing in this library sends it again by itself.
const ErrOutcomeUnknown ErrorKind = "outcome unknown"

// Job is the state of remote work.
type Job[Res any] struct {
	Ticket Ticket    `json:"ticket"`
	Status JobStatus `json:"status"`
	// Done and Total count its parts, if the service does.
	Done  int `json:"done,omitempty"`
	Total int `json:"total,omitempty"`
	// Result is set only if it has completed, and Reason if it has ended otherwise.
	Result *Res   `json:"result,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Usage counts its calls as unpriced until it has ended.
	Usage Usage `json:"usage"`
}

// Spent returns &j.Usage.
func (j *Job[Res]) Spent() *Usage { return &j.Usage }

// JobStatus is how far a job is.
type JobStatus string

// The states of a job. The last four have ended.
const (
	JobPending   JobStatus = "pending"
	JobRunning   JobStatus = "running"
	JobCompleted JobStatus = "completed"
	JobFailed    JobStatus = "failed"
	JobCancelled JobStatus = "cancelled"
	JobExpired   JobStatus = "expired"
)

// Ended reports whether the job will change no more.
func (s JobStatus) Ended() bool {
	return s == JobCompleted || s == JobFailed || s == JobCancelled || s == JobExpired
}
