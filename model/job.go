package model

import "context"

// Remote is work that a service does by itself, and that outlasts the call which starts
// it, such as a [VideoMaker] or a [Batcher]. Cancelling a context does not stop it.
type Remote[Req, Res any] interface {
	// Start buys the job. A durable run that has started it gets the same job again.
	Start(ctx context.Context, req Req) (Job[Res], error)
	// Poll looks at a job, from any process. A job that has failed is no error of Poll.
	Poll(ctx context.Context, ticket Ticket) (Job[Res], error)
}

// Ticket names a job. It holds no secret, and can be stored.
type Ticket string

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
	// Usage is known once it has ended.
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
func (s JobStatus) Ended() bool { return s != JobPending && s != JobRunning }
