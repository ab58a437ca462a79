package serve

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
)

var eventRoute = route{
	name: "streamEvents", pattern: "GET /runs/{id}/events", status: http.StatusOK, mediaType: "text/event-stream", answer: shapeOf[Event](),
	summary: "The events of a run after an id, until it has ended; the data of each is one Event",
	serve:   streamEvents,
}

// lasting returns the context for an answer that has no end of its own. It is that of r, and also
// ends as the http.Server shuts down, which would otherwise wait for it.
func (s *Server) lasting(r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	front, ok := ctx.Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return ctx, cancel
	}
	serving, _ := s.fronts.LoadOrStore(front, sync.OnceValue(func() context.Context {
		serving, shutDown := context.WithCancel(context.Background())
		front.RegisterOnShutdown(shutDown)
		return serving
	}))
	forget := context.AfterFunc(serving.(func() context.Context)(), cancel)
	return ctx, func() { forget(); cancel() }
}

func streamEvents(c *Client, w http.ResponseWriter, r *http.Request) error {
	after := number(cmp.Or(r.Header.Get(lastEventHeader), r.URL.Query().Get("after")))
	if after < 0 {
		return problem(http.StatusBadRequest, "%s, or after, must be the id of an event", lastEventHeader)
	}
	// This also lifts the server's own limit, which is for answers that end.
	answer := patientWriter{w, http.NewResponseController(w)}
	out, begun := bufio.NewWriter(answer), false
	ctx, cancel := c.server.lasting(r)
	defer cancel()
	var gone error
	err := c.follow(ctx, r.PathValue("id"), int64(after), func(lines []line) error {
		if !begun {
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("X-Accel-Buffering", "no")
			begun = true
		}
		if r.Method == http.MethodHead { // whose connection would else be stuck until the run ends
			return context.Canceled
		}
		if len(lines) == 0 {
			_, _ = out.WriteString(":\n\n")
		}
		for _, l := range lines {
			if l.id > 0 {
				_, _ = fmt.Fprintf(out, "id: %d\n", l.id)
			}
			_, _ = out.WriteString("data: ")
			_, _ = out.Write(l.json)
			_, _ = out.WriteString("\n\n") // Flush reports a failure
		}
		if gone = out.Flush(); gone == nil {
			gone = answer.flush()
		}
		return gone
	})
	if !begun {
		return err
	}
	// A stream that breaks off is taken up again by its reader, who needs no word of why.
	if err != nil && (gone == nil || errors.Is(gone, http.ErrNotSupported)) {
		_ = c.server.Problem(err) // which reports what is none
	}
	return nil
}
