package openroutertest

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// Job is the course of a video or a batch. The zero value completes at its first poll. A job
// is billed as it is accepted, whether or not anybody polls it.
type Job struct {
	// ID replaces the id that the server would make up.
	ID string
	// Polls is how many polls find it running. With Held, all do until [Server.ReleaseJobs].
	Polls int
	Held  bool
	// End defaults to [model.JobCompleted]. Any other comes with Reason, and is free unless Cost is set.
	End    model.JobStatus
	Reason string

	// Cost defaults to a video's listed price, and to half that of a batch's requests.
	Cost model.USD
	// NoCost leaves the usage out. A lookup of a video's generation tells it.
	NoCost bool
	// BYOK reports a fee of zero, and not the provider's bill.
	BYOK bool

	// StartFault strikes the answer to the start. [Cut], [Drop] and [Silence] do so after the
	// job was bought, and the others in place of that.
	StartFault Fault
	// PollFaults and ContentFaults strike the first polls and downloads. A nil one does nothing.
	PollFaults, ContentFaults []Fault

	// Clips is the content of a video. The default is one small file, which has no pictures.
	Clips [][]byte
	// Storage, if set, is the URL to which a download is redirected.
	Storage string
	// Missing and Repeated are the indexes of a batch whose results are left out, or sent twice.
	Missing, Repeated []int
}

// Purchase is a job that the server has accepted. Treat it as read-only.
type Purchase struct {
	// Kind is "video", "chat-batch" or "embeddings-batch".
	Kind, ID, Model string
	Cost            model.USD
	// Polls counts those that were answered without a fault.
	Polls int
	Body  []byte
}

// Field is as [Request.Field].
func (p Purchase) Field(name string) string { return Request{Body: p.Body}.Field(name) }

// jobs is the server's part for videos and batches.
type jobs struct {
	mu     sync.Mutex
	script []Job
	bought []*job
	// calls counts the starts of videos and the embeddings of batches, for [Server.Billed].
	calls atomic.Int64
}

// job is guarded by the lock of its jobs, once it is among them.
type job struct {
	course Job
	Purchase
	// describe returns the answer to a poll, given the status.
	describe func(status string) object
}

// ScriptJobs queues courses. Each start that the server finds in order takes the next. The
// chats of a batch take replies as any chat does, and its embeddings take results.
func (s *Server) ScriptJobs(courses ...Job) {
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	s.jobs.script = append(s.jobs.script, courses...)
}

// ReleaseJobs lets the jobs that were bought as Held go on.
func (s *Server) ReleaseJobs() {
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	for _, j := range s.jobs.bought {
		j.course.Held = false
	}
}

// Jobs returns what has been bought, in order.
func (s *Server) Jobs() (all []Purchase) {
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	for _, j := range s.jobs.bought {
		all = append(all, j.Purchase)
	}
	return all
}

func (js *jobs) route(s *Server, mux *http.ServeMux) {
	serve := func(pattern string, handle func(*responder, *http.Request) *apiError) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			err := authenticate(r)
			if err == nil {
				err = handle(&responder{w, r.Context()}, r)
			}
			if err != nil {
				err.write(w)
			}
		})
	}
	mux.Handle("GET "+basePath+"/videos/models", endpoint(s.listVideoModels))
	serve("POST "+basePath+"/videos", s.startVideo)
	serve("GET "+basePath+"/videos/{id}", js.poll)
	serve("GET "+basePath+"/videos/{id}/content", js.content)
	serve("POST /api/beta/batches", s.startBatch)
	serve("GET /api/beta/batches/{id}", js.poll)
}

// start takes the next course, and unless that is to be turned away has buy fill in the job.
func (js *jobs) start(w *responder, j *job, first string, buy func()) {
	js.mu.Lock()
	if len(js.script) > 0 {
		j.course, js.script = js.script[0], js.script[1:]
	}
	js.mu.Unlock()
	fault := j.course.StartFault
	if fault != nil && fault.charge() != chargeAll {
		strike(w, fault, http.StatusAccepted, contentJSON, "")
		return
	}
	if j.course.End = cmp.Or(j.course.End, model.JobCompleted); j.course.End != model.JobCompleted && !j.course.Cost.IsSet() {
		j.course.Cost, j.course.NoCost = money.Zero(), true
	}
	j.ID = cmp.Or(j.course.ID, j.ID)
	buy()
	answer := encode(j.describe(first))
	js.mu.Lock()
	js.bought = append(js.bought, j)
	js.mu.Unlock()
	strike(w, fault, http.StatusAccepted, contentJSON, answer)
}

// with runs use on the job that r names, under the lock.
func (js *jobs) with(r *http.Request, use func(*job)) *apiError {
	js.mu.Lock()
	defer js.mu.Unlock()
	i := slices.IndexFunc(js.bought, func(j *job) bool { return j.ID == r.PathValue("id") })
	if i < 0 {
		return refuse(http.StatusNotFound, "Job %s not found", r.PathValue("id"))
	}
	use(js.bought[i])
	return nil
}

func (j *job) status() string {
	if j.course.Held || j.course.Polls > 0 {
		return "in_progress"
	}
	return string(j.course.End)
}

func (js *jobs) poll(w *responder, r *http.Request) *apiError {
	var fault Fault
	var answer string
	err := js.with(r, func(j *job) {
		if fault, answer = nextFault(&j.course.PollFaults), encode(j.describe(j.status())); fault == nil {
			j.Polls++
			j.course.Polls--
		}
	})
	if err == nil {
		strike(w, fault, http.StatusOK, contentJSON, answer)
	}
	return err
}

func nextFault(faults *[]Fault) (next Fault) {
	if len(*faults) > 0 {
		next, *faults = (*faults)[0], (*faults)[1:]
	}
	return next
}

// strike sends an answer, or what a fault leaves of it.
func strike(w *responder, fault Fault, status int, contentType, answer string) {
	var kind any
	if fault != nil {
		kind = reflect.Indirect(reflect.ValueOf(fault)).Interface()
	}
	switch f := kind.(type) {
	case HTTPError, Raw:
		fault.serve(w, new(generation))
		return
	case ErrorInBody:
		writeJSON(w, http.StatusOK, object{"error": failure(cmp.Or(f.Status, http.StatusBadGateway), f.Message, "", f.ProviderMessage)})
		return
	case NullChoices:
		writeJSON(w, http.StatusOK, object{})
		return
	case Cut, Drop, Silence:
		answer = answer[:len(answer)/2]
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	w.send(answer)
	switch kind.(type) {
	case Drop:
		panic(http.ErrAbortHandler)
	case Silence:
		<-w.ctx.Done()
	}
}

func (s *Server) jobID(prefix string) string { return fmt.Sprint(prefix, s.account.serial.Add(1)) }

// usage is that of a job which has ended, or nil.
func (j *job) usage(status string) object {
	switch {
	case status != string(j.course.End) || j.course.NoCost:
		return nil
	case j.course.BYOK:
		return object{"cost": 0, "is_byok": true}
	}
	return object{"cost": number(j.Cost), "is_byok": false}
}
