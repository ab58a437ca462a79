package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// Problem is an error for a caller, as in RFC 9457.
type Problem struct { //nolint:errname // the name is the standard's
	Status int `json:"status"`
	// Title defaults to the name of the status.
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

// Error returns the detail.
func (p *Problem) Error() string { return p.Detail }

func problem(status int, format string, args ...any) *Problem {
	return &Problem{status, http.StatusText(status), fmt.Sprintf(format, args...)}
}

func isNotFound(err error) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && p.Status == http.StatusNotFound
}

// statuses are for the errors of the engine that say nothing but what the caller may know.
var statuses = []struct {
	err    error
	status int
}{
	{mesh.ErrInput, http.StatusUnprocessableEntity},
	{harness.ErrUnfit, http.StatusUnprocessableEntity},
	{harness.ErrDecided, http.StatusConflict},
	{harness.ErrExpired, http.StatusConflict},
	{run.ErrBusy, http.StatusConflict},
	{run.ErrStopped, http.StatusServiceUnavailable},
}

// explain makes a problem of what is one, and leaves any other error as it is.
func explain(err error) error {
	if _, changed := errors.AsType[*run.IncompatibleError](err); changed {
		return problem(http.StatusConflict, "%v", err)
	}
	for _, s := range statuses {
		if errors.Is(err, s.err) {
			return problem(s.status, "%v", err)
		}
	}
	return err
}

// Problem returns what a caller may be told of an error of its [Client]. The cause of
// anything but a problem goes to [Config.OnError] instead.
func (s *Server) Problem(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		status := p.Status
		if status < 400 || status > 599 {
			status = http.StatusInternalServerError
		}
		return &Problem{status, cmp.Or(p.Title, http.StatusText(status)), p.Detail}
	}
	if !errors.Is(err, context.Canceled) {
		s.report(err)
	}
	return problem(http.StatusInternalServerError, "the server has failed; its log says why")
}
