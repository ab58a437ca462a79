package serve

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/internal/schema"
)

// patience is how long a caller may take to send a body, or to take a part of an answer.
const patience = 30 * time.Second

// route is one operation of the API.
type route struct {
	name, pattern, summary string
	status                 int
	// parameters are those of the query and, with a capital, the headers.
	parameters []string
	// body is nil if there is none.
	body, answer *shape
	mediaType    string
	serve        func(*Client, http.ResponseWriter, *http.Request) error
}

func (r route) with(parameters ...string) route {
	r.parameters = parameters
	return r
}

// none is the body of a request that has none.
type none struct{}

// answer returns a route from JSON to JSON.
func answer[In, Out any](name, pattern string, status int, summary string, do func(*Client, *http.Request, In) (Out, error)) route {
	rt := route{name: name, pattern: pattern, summary: summary, status: status, answer: shapeOf[Out](), mediaType: "application/json"}
	if _, empty := any(*new(In)).(none); !empty {
		rt.body = shapeOf[In]()
	}
	rt.serve = func(c *Client, w http.ResponseWriter, r *http.Request) error {
		var in In
		if rt.body != nil {
			if err := c.server.readBody(w, r, &in); err != nil {
				return err
			}
		}
		out, err := do(c, r, in)
		if err == nil {
			write(w, status, rt.mediaType, out)
		}
		return err
	}
	return rt
}

// readBody refuses a key that it does not know, such as one for an identity or a policy.
func (s *Server) readBody[T any](w http.ResponseWriter, r *http.Request, into *T) error {
	text, err := s.body(w, r)
	if err != nil {
		return err
	}
	err = jsonv2.Unmarshal(text, into, jsonv2.RejectUnknownMembers(true))
	if at, ok := errors.AsType[*jsonv2.SemanticError](err); ok && errors.Is(err, jsonv2.ErrUnknownName) {
		return problem(http.StatusBadRequest, "the body has the unknown key %.200q; openapi.json lists those that it takes", at.JSONPointer.LastToken())
	}
	return unreadable(err)
}

func (s *Server) body(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	limit := int64(s.cfg.MaxBodyBytes)
	tooLarge := problem(http.StatusRequestEntityTooLarge, "the body may have %d bytes", limit)
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return nil, problem(http.StatusUnsupportedMediaType, "send the body with the header Content-Type: application/json")
	} else if r.ContentLength > limit {
		return nil, tooLarge
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(patience)) // not every writer can
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	} else if err == nil {
		_ = control.SetReadDeadline(time.Time{})
	}
	return schema.TrimBOM(text), unreadable(err)
}

func unreadable(err error) error {
	if err != nil {
		return problem(http.StatusBadRequest, "the body cannot be read: %.500v", err)
	}
	return nil
}

func write[T any](w http.ResponseWriter, status int, mediaType string, value T) {
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the caller has gone
}

// Refuse answers a request with the [Server.Problem] of err.
func (s *Server) Refuse(w http.ResponseWriter, err error) {
	p := s.Problem(err)
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	write(w, p.Status, "application/problem+json", p)
}

func (s *Server) newHandler() (http.Handler, error) {
	routes := s.routes()
	doc, err := s.openAPI(routes)
	routes = append(routes, answer("", "GET /openapi.json", http.StatusOK, "", func(*Client, *http.Request, none) (json.RawMessage, error) { return doc, nil }))

	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, rt := range routes {
		mux.Handle(rt.pattern, s.guarded(rt))
		method, path, _ := strings.Cut(rt.pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			s.Refuse(w, problem(http.StatusMethodNotAllowed, "%s takes only %s", path, strings.Join(allowed, " and ")))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		s.Refuse(w, problem(http.StatusNotFound, "there is nothing here; openapi.json lists what there is"))
	})
	if s.cfg.Inspector {
		addInspector(mux)
	}

	// A host that identifies by cookie must not act for a page of another site.
	protection := &s.origins
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.Refuse(w, problem(http.StatusForbidden, "a page of another origin may not make this request"))
	}))
	for _, origin := range s.cfg.TrustedOrigins {
		err = errors.Join(err, protection.AddTrustedOrigin(origin))
	}
	return protection.Handler(mux), err
}

func (s *Server) guarded(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		c, err := s.Client(r)
		if err == nil {
			err = rt.serve(c, w, r)
		}
		if err != nil {
			s.Refuse(w, err)
		}
	}
}
