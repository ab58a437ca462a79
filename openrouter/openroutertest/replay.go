package openroutertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// volatile fields differ from run to run, and do not change an answer.
var volatile = []string{"session_id", "prompt_cache_key", "trace"}

// player answers from a recording.
type player struct {
	file   string
	ignore []string

	mu     sync.Mutex
	tracks []track
}

type track struct {
	exchange
	leaves map[string]string
	played bool
}

func newPlayer(file string, ignore []string) (relay, error) {
	data, err := os.ReadFile(file) //nolint:gosec // The caller chooses the file.
	if err != nil {
		return nil, fmt.Errorf("%w; make the recording with WithRecording", err)
	}
	var saved recording
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, fmt.Errorf("%s is not a recording: %w", file, err)
	}
	if saved.Format != recordingFormat {
		return nil, fmt.Errorf("%s has format %d, but a recording has format %d", file, saved.Format, recordingFormat)
	}
	p := &player{file: file, ignore: slices.Concat(volatile, ignore)}
	for i, e := range saved.Exchanges {
		if e.Response.Status < 200 || e.Response.Status > 599 {
			return nil, fmt.Errorf("%s: exchange %d has the status %d", file, i+1, e.Response.Status)
		}
		p.tracks = append(p.tracks, track{exchange: e, leaves: p.leaves(e.Request.Body)})
	}
	return p, nil
}

func (p *player) exchange(r *http.Request, body []byte) (savedResponse, *apiError) {
	req := saveRequest(r, body)
	sent := p.leaves(req.Body)

	p.mu.Lock()
	defer p.mu.Unlock()
	var spent *track
	for i := range p.tracks {
		t := &p.tracks[i]
		if !t.at(req) || !maps.Equal(t.leaves, sent) {
			continue
		}
		if !t.played {
			t.played = true
			return t.Response, nil
		}
		spent = t
	}
	why := "this request was made more often than it was recorded"
	switch {
	case spent == nil:
		why = p.nearest(req, sent)
	case req.Method == http.MethodGet:
		// How often a client looks something up depends on its caches.
		return spent.Response, nil
	}
	return savedResponse{}, refuse(http.StatusBadRequest, "openroutertest: %s has no answer to %s %s: %s; "+
		"if that is intended, record again", p.file, req.Method, req.Path, why)
}

func (t *track) at(req savedRequest) bool {
	return t.Request.Method == req.Method && t.Request.Path == req.Path
}

// nearest says how a request differs from the unplayed one most like it.
func (p *player) nearest(req savedRequest, sent map[string]string) string {
	why, fewest := "no unused exchange has that path", 0
	for i, t := range p.tracks {
		if t.played || !t.at(req) {
			continue
		}
		either := maps.Clone(sent)
		maps.Copy(either, t.leaves)
		maps.DeleteFunc(either, func(path, _ string) bool { return sent[path] == t.leaves[path] })
		if fewest == 0 || len(either) < fewest {
			path := slices.Min(slices.Collect(maps.Keys(either)))
			got, want := excerpts(sent[path], t.leaves[path])
			why, fewest = fmt.Sprintf("%s is %s, but exchange %d has %s", path, got, i+1, want), len(either)
		}
	}
	return why
}

// excerpts shortens two values to the place where they part.
func excerpts(a, b string) (string, string) {
	const context = 40
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := len(prefix(a, max(0, same-context)))
	excerpt := func(s string) string {
		if s == "" {
			return "absent"
		}
		short := prefix(s[from:], 2*context)
		if from+len(short) < len(s) {
			short += "…"
		}
		if from > 0 {
			short = "…" + short
		}
		return short
	}
	return excerpt(a), excerpt(b)
}

// leaves flattens a body to its values by path, such as messages[0].content,
// so that key order and spacing do not count and a difference has a name.
func (p *player) leaves(body json.RawMessage) map[string]string {
	leaves := map[string]string{}
	dec := json.NewDecoder(bytes.NewReader(body))
	dec.UseNumber()
	var root any
	if dec.Decode(&root) != nil {
		return leaves
	}
	if fields, ok := root.(object); ok {
		maps.DeleteFunc(fields, func(name string, _ any) bool { return slices.Contains(p.ignore, name) })
	}
	flatten(root, "", leaves)
	return leaves
}

func flatten(node any, path string, leaves map[string]string) {
	fields, _ := node.(object)
	for name, child := range fields {
		if strings.ContainsAny(name, `.["`) {
			name = strconv.Quote(name)
		}
		flatten(child, path+"."+name, leaves)
	}
	items, _ := node.([]any)
	for i, child := range items {
		flatten(child, fmt.Sprintf("%s[%d]", path, i), leaves)
	}
	if len(fields)+len(items) == 0 {
		leaves[strings.TrimPrefix(path, ".")] = encode(node)
	}
}
