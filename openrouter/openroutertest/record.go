package openroutertest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	recordTimeout  = 10 * time.Minute
	redacted       = "REDACTED"
	shortestSecret = 8
)

var (
	// savedHeaders is an allow-list, so that no cookie is ever saved.
	savedHeaders = []string{
		"Content-Type", "Retry-After", "X-Generation-Id", "X-Provider-Name",
		"X-Ratelimit-Limit", "X-Ratelimit-Remaining", "X-Ratelimit-Reset",
	}

	// accountField cannot match what a model wrote, whose quotes are escaped.
	accountField = regexp.MustCompile(`("(?:user_id|creator_user_id|workspace_id)"\s*:\s*")([^"\\]+)`)
	// keyLabel is by default the key's first and last characters.
	keyLabel = regexp.MustCompile(`("label"\s*:\s*")(?:[^"\\]|\\.)*`)
)

// recorder passes requests on to a service, and saves the exchanges.
type recorder struct {
	file, baseURL, key string
	// transport is used without a client, so no redirect takes the key along.
	transport http.RoundTripper

	mu        sync.Mutex
	secrets   []string
	exchanges []exchange
}

func newRecorder(file, baseURL, key string) (relay, error) {
	if key = strings.TrimSpace(key); key == "" {
		return nil, errors.New("WithRecording needs the service's API key; to run without one, use WithReplay")
	}
	if u, err := url.Parse(baseURL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("WithRecording needs a base URL such as https://openrouter.ai/api/v1")
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return nil, err
	}
	return &recorder{
		file: file, baseURL: strings.TrimSuffix(baseURL, "/"), key: key, secrets: []string{key},
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	}, nil
}

// exchange saves before it answers. So a failure to save is heard of, and the
// client sees the very bytes that a replay will give it.
func (rec *recorder) exchange(r *http.Request, body []byte) (savedResponse, *apiError) {
	req := saveRequest(r, body)
	resp, err := rec.forward(r, req.Path, body)
	if err != nil {
		return resp, refuse(http.StatusBadGateway, "openroutertest: recording: %s",
			strings.ReplaceAll(err.Error(), rec.key, redacted))
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	e := rec.scrub(exchange{req, resp})
	rec.exchanges = append(rec.exchanges, e)
	if err := rec.save(); err != nil {
		return resp, refuse(http.StatusBadRequest, "openroutertest: cannot save the recording: %v", err)
	}
	return e.Response, nil
}

func (rec *recorder) forward(r *http.Request, path string, body []byte) (savedResponse, error) {
	ctx, cancel := context.WithTimeout(r.Context(), recordTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, r.Method, rec.baseURL+path, bytes.NewReader(body))
	if err != nil {
		return savedResponse{}, err
	}
	req.Header = r.Header.Clone()
	req.Header.Set("Authorization", "Bearer "+rec.key)
	// Left to itself, the transport also undoes the compression.
	req.Header.Del("Accept-Encoding")

	resp, err := rec.transport.RoundTrip(req)
	if err != nil {
		return savedResponse{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	switch {
	case ctx.Err() != nil:
		return savedResponse{}, ctx.Err()
	case len(data) > maxBody:
		return savedResponse{}, errors.New("the response is too large")
	}
	saved := savedResponse{Status: resp.StatusCode, Header: map[string]string{}, Body: string(data), Dropped: err != nil}
	for _, name := range savedHeaders {
		if value := resp.Header.Get(name); value != "" {
			saved.Header[name] = value
		}
	}
	return saved, nil
}

// scrub removes the key and the account's ids, also where a message quotes them.
func (rec *recorder) scrub(e exchange) exchange {
	body := e.Response.Body
	for _, match := range accountField.FindAllStringSubmatch(body, -1) {
		if id := match[2]; !slices.Contains(rec.secrets, id) {
			rec.secrets = append(rec.secrets, id)
		}
	}
	body = accountField.ReplaceAllString(body, "${1}"+redacted)
	if e.Request.Path == "/key" {
		body = keyLabel.ReplaceAllString(body, "${1}"+redacted)
	}
	for _, secret := range rec.secrets {
		// A placeholder such as "x" is no secret, and is part of ordinary words.
		if len(secret) < shortestSecret {
			continue
		}
		body = strings.ReplaceAll(body, secret, redacted)
		e.Request.Path = strings.ReplaceAll(e.Request.Path, secret, redacted)
		e.Request.Body = bytes.ReplaceAll(e.Request.Body, []byte(secret), []byte(redacted))
		for name, value := range e.Response.Header {
			e.Response.Header[name] = strings.ReplaceAll(value, secret, redacted)
		}
	}
	if e.Response.Body = body; !utf8.ValidString(body) {
		e.Response.Body, e.Response.Binary = "", []byte(body)
	}
	return e
}

// save replaces the file in one step, so that a test that is killed leaves a
// whole recording behind.
func (rec *recorder) save() error {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(recording{recordingFormat, rec.exchanges}); err != nil {
		return err
	}
	partial := rec.file + ".partial"
	if err := os.WriteFile(partial, out.Bytes(), 0o600); err != nil {
		return err
	}
	if err := os.Rename(partial, rec.file); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return nil
}
