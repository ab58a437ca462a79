package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
)

// maxStreams is how many calls one connection of HTTP/2 may carry at once.
const maxStreams = 100

// server stands in for OpenRouter. It is a process of its own, so that its CPU
// and memory are not counted as the client's.
type server struct {
	Address string
	// Certificate is set if it speaks HTTP/2 over TLS, and not plain HTTP/1.1.
	Certificate []byte
}

func startServer(f *fixture, j job) error {
	f.server = new(server)
	if err := spawn(f, j, f.server); err != nil || f.server.Certificate == nil {
		return err
	}
	return trust(f.server.Certificate)
}

func (s *server) origin() *url.URL {
	if s.Certificate != nil {
		return &url.URL{Scheme: "https", Host: s.Address}
	}
	return &url.URL{Scheme: "http", Host: s.Address}
}

func (s *server) baseURL() string { return s.origin().String() + "/api/v1" }

// connections returns how many the server has accepted. Ask only once.
func (s *server) connections() (n int, err error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(s.origin().String() + "/connections")
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&n)
	return n - 1, err // one carried this question
}

// serve is the child's side. The server lasts as long as the process.
func serve(chat http.HandlerFunc, http2 bool) server {
	var connections atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/v1/chat/completions", func(w http.ResponseWriter, req *http.Request) {
		if http2 && req.ProtoMajor != 2 {
			refuse(w, errors.New("the client fell back to "+req.Proto))
			return
		}
		chat(w, req)
	})
	mux.HandleFunc("GET /connections", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, connections.Load()) })
	s := httptest.NewUnstartedServer(mux)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	if !http2 {
		s.Start()
		return server{Address: s.Listener.Addr().String()}
	}
	s.EnableHTTP2, s.Config.HTTP2 = true, &http.HTTP2Config{MaxConcurrentStreams: maxStreams}
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // clients drop the connections that they turn out not to need
	s.StartTLS()
	return server{s.Listener.Addr().String(), s.Certificate().Raw}
}

// refuse uses a status that no library retries.
func refuse(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprintf(w, `{"error":{"code":400,"message":%s}}`, quote(err.Error()))
}
