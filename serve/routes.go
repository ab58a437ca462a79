package serve

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/agentmesh/agentmesh/run"
)

// routes are the API. The OpenAPI document is drawn from them.
func (s *Server) routes() []route {
	const ok, accepted = http.StatusOK, http.StatusAccepted
	return []route{
		answer("getCaller", "GET /me", ok, "Who the caller is, and what it may do",
			func(c *Client, _ *http.Request, _ none) (Caller, error) { return c.Caller(), nil }),
		answer("listPipelines", "GET /pipelines", ok, "The pipelines, with their schemas and graphs",
			func(*Client, *http.Request, none) (Page[Description], error) {
				return Page[Description]{Items: s.Pipelines()}, nil
			}),
		answer(startRun, "POST /pipelines/{name}/runs", accepted, "Start a run",
			func(c *Client, r *http.Request, req StartRequest) (Run, error) {
				req.Key = r.Header.Get(keyHeader)
				return c.Start(r.Context(), r.PathValue("name"), req)
			}).with(keyHeader),
		answer("listRuns", "GET /runs", ok, "The runs that the caller sees, the newest first",
			func(c *Client, r *http.Request, _ none) (Page[Run], error) {
				v := r.URL.Query()
				q := RunFilter{Pipeline: v.Get("pipeline"), After: v.Get("after"), Limit: number(v.Get("limit"))}
				for status := range strings.FieldsFuncSeq(strings.Join(v["status"], ","), func(r rune) bool { return r == ',' }) {
					q.Statuses = append(q.Statuses, run.Status(status))
				}
				return c.Runs(r.Context(), q)
			}).with("pipeline", "status", "after", "limit"),
		answer("getRun", "GET /runs/{id}", ok, "A run with its output, its bill and its open pauses",
			func(c *Client, r *http.Request, _ none) (Report, error) {
				return c.Report(r.Context(), r.PathValue("id"))
			}),
		eventRoute.with(lastEventHeader, "after"),
		answer("cancelRun", "POST /runs/{id}/cancel", accepted, "Cancel a run, and undo what it has done",
			func(c *Client, r *http.Request, _ none) (Run, error) { return c.Cancel(r.Context(), r.PathValue("id")) }),
		answer("resumeRun", "POST /runs/{id}/resume", accepted, "Go on with a run that has stopped or failed",
			func(c *Client, r *http.Request, _ none) (Run, error) { return c.Resume(r.Context(), r.PathValue("id")) }),
		answer("forkRun", "POST /runs/{id}/fork", accepted, "Start a run from a step of this one; takes the permission fork",
			func(c *Client, r *http.Request, req ForkRequest) (Run, error) {
				req.Key = r.Header.Get(keyHeader)
				return c.Fork(r.Context(), r.PathValue("id"), req)
			}).with(keyHeader),
		answer("listSteps", "GET /runs/{id}/steps", ok, "The nodes that a run has finished; takes the permission inspect",
			func(c *Client, r *http.Request, _ none) (Page[Step], error) {
				steps, err := c.Steps(r.Context(), r.PathValue("id"))
				return Page[Step]{Items: steps}, err
			}),
		answer("getStep", "GET /runs/{id}/steps/{step}", ok, "The state after a step; takes the permission inspect",
			func(c *Client, r *http.Request, _ none) (Step, error) {
				return c.Step(r.Context(), r.PathValue("id"), number(r.PathValue("step")))
			}),
		answer("getMessages", "GET /runs/{id}/events/{event}/messages", ok, "The messages of a model_called event; takes the permission inspect",
			func(c *Client, r *http.Request, _ none) (Exchange, error) {
				return c.Exchange(r.Context(), r.PathValue("id"), int64(number(r.PathValue("event"))))
			}),
		answer("listPauses", "GET /pauses", ok, "The approvals and questions that wait",
			func(c *Client, r *http.Request, _ none) (Page[Pause], error) {
				v := r.URL.Query()
				return c.Pauses(r.Context(), PauseFilter{v.Get("run"), v.Get("after"), number(v.Get("limit"))})
			}).with("run", "after", "limit"),
		answer("decidePause", "POST /pauses/{id}/decision", accepted, "Decide a pause, and have its run go on; takes the permission approve or answer",
			func(c *Client, r *http.Request, d Decision) (Run, error) {
				return c.Decide(r.Context(), r.PathValue("id"), d)
			}),
	}
}

const (
	keyHeader, lastEventHeader = "Idempotency-Key", "Last-Event-ID"
	// startRun is described once for each pipeline.
	startRun = "startRun"
)

// number returns 0 for no text, and -1, which nothing takes, for text that is no number.
func number(text string) int {
	n, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil {
		return -1
	}
	return n
}
