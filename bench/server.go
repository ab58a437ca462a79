package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
)

// server stands in for OpenRouter. It is a process of its own, so that its CPU
// and memory are not counted as the client's. It speaks plain HTTP/1.1.
type server struct{ address string }

func startServer(f *fixture, j job) error {
	f.server = new(server)
	return spawn(f, j, &f.server.address)
}

func (s *server) baseURL() string { return "http://" + s.address + "/api/v1" }

// connections returns how many the server has accepted. Ask only once.
func (s *server) connections() (n int, err error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get("http://" + s.address + "/connections")
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&n)
	return n - 1, err // one carried this question
}

// serve is the child's side.
func serve(chat http.HandlerFunc, report func(address any) error) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if err := report(listener.Addr().String()); err != nil {
		return err
	}
	var connections atomic.Int64
	mux := http.NewServeMux()
	mux.Handle("POST /api/v1/chat/completions", chat)
	mux.HandleFunc("GET /connections", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, connections.Load()) })
	s := http.Server{Handler: mux, ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}}
	return s.Serve(listener)
}

// refuse uses a status that no library retries.
func refuse(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	fmt.Fprintf(w, `{"error":{"code":400,"message":%s}}`, quote(err.Error()))
}
