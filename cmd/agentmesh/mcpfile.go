package main

import (
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/agentmesh/agentmesh/tool/mcp"
)

// mcpEntry is a server as other MCP hosts have it. Keys that only they know are ignored, and
// so is what they approve by themselves.
type mcpEntry struct {
	Type, Command, Cwd, EnvFile string
	URL, ServerURL, HTTPURL     string
	Args                        []word
	Env, Headers                map[string]word
	Timeout                     float64

	Disabled                                  bool
	IncludeTools, ExcludeTools, DisabledTools []string
}

// word is text, for which people also write a number, true or false.
type word string

func (w *word) UnmarshalJSON(value []byte) error {
	switch jsontext.Value(value).Kind() {
	case '0', 't', 'f':
		*w = word(value)
		return nil
	}
	return json.Unmarshal(value, (*string)(w))
}

var notInServerName = regexp.MustCompile(`[^a-zA-Z0-9_-]+|__+`)

// readMCPFile returns the entries by the names that workflow files know them by. They are decoded
// as they are used, so that one which only another host understands is in nobody's way.
func readMCPFile(path string) (map[string]json.RawMessage, error) {
	text, err := readTextFile(path)
	if err != nil {
		return nil, err
	}
	// Editors let these files have comments and trailing commas. A last comment needs its line's end.
	standard, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil { // its words may quote a secret
		var line int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
		return nil, fmt.Errorf("%s:%d: this is not JSON", path, min(line, 1+strings.Count(text, "\n")))
	}
	var file struct{ MCPServers, Servers map[string]json.RawMessage }
	err = json.Unmarshal(standard, &file)
	if file.MCPServers == nil {
		file.MCPServers = file.Servers
	}
	if err != nil || file.MCPServers == nil {
		return nil, fmt.Errorf(`%s has no object "mcpServers"`, path)
	}
	entries := map[string]json.RawMessage{}
	for _, own := range slices.Sorted(maps.Keys(file.MCPServers)) {
		name := notInServerName.ReplaceAllString(own, "-")
		if name = strings.Trim(name[:min(len(name), 32)], "_-"); entries[name] != nil {
			return nil, fmt.Errorf("%s has two servers that would be named %q", path, name)
		}
		entries[name] = file.MCPServers[own]
	}
	return entries, nil
}

// readEntry returns the entry of a server, and the server as it is started from the folder dir.
func readEntry(text json.RawMessage, name, dir string) (entry mcpEntry, _ mcp.Config, err error) {
	err = json.Unmarshal(text, &entry)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "it"), wrong.Value)
	}
	if err != nil {
		return entry, mcp.Config{}, err
	}
	cfg, err := entry.config(name, dir)
	return entry, cfg, err
}

// programOf returns the files that a server's code is in, as far as its entry shows them: the
// command, and the first argument that is a file, which is a script.
func programOf(cfg *mcp.Config) (files []string) {
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(cfg.Dir, path)
	}
	if found, err := exec.LookPath(cfg.Command); filepath.Base(cfg.Command) != cfg.Command {
		files = append(files, inDir(cfg.Command))
	} else if err == nil {
		files = append(files, found)
	}
	if i := slices.IndexFunc(cfg.Args, func(arg string) bool { return isRegular(inDir(arg)) }); i >= 0 {
		files = append(files, inDir(cfg.Args[i]))
	}
	return files
}

func (e *mcpEntry) config(name, dir string) (mcp.Config, error) {
	switch {
	case e.Disabled:
		return mcp.Config{}, errors.New("it is disabled")
	case e.Type == "sse" || e.Type == "ws":
		return mcp.Config{}, fmt.Errorf("its type is %q, and only stdio and streamable HTTP are spoken", e.Type)
	case e.EnvFile != "":
		return mcp.Config{}, errors.New(`"envFile" is not read; put the variables under "env", each perhaps as ${NAME}`)
	}
	var x expander
	cfg := mcp.Config{
		Name: name, Command: x.text(e.Command), Env: x.values(e.Env),
		URL: x.text(cmp.Or(e.URL, e.ServerURL, e.HTTPURL)), Header: http.Header{}, Timeout: e.timeout(),
	}
	for name, value := range x.values(e.Headers) {
		cfg.Header.Set(name, value)
	}
	for _, arg := range e.Args {
		cfg.Args = append(cfg.Args, x.text(string(arg)))
	}
	if cfg.Command != "" {
		if cfg.Dir = x.text(e.Cwd); !filepath.IsAbs(cfg.Dir) {
			cfg.Dir = filepath.Join(dir, cfg.Dir)
		}
		// These files count on it: without a PATH, npx does not find node.
		if _, stated := cfg.Env["PATH"]; !stated {
			cfg.Env["PATH"] = os.Getenv("PATH")
		}
	}
	return cfg, x.err
}

// timeout tells seconds from milliseconds by their number, since hosts differ.
func (e *mcpEntry) timeout() time.Duration {
	unit := time.Second
	if e.Timeout > time.Hour.Seconds() {
		unit = time.Millisecond
	}
	return time.Duration(min(e.Timeout, math.MaxInt32) * float64(unit))
}

var variable = regexp.MustCompile(`\$\{(?:env:)?([^}:]+|input:[^}]*)(:-[^}]*)?\}`)

// expander fills in ${NAME}, ${env:NAME} and ${NAME:-default}.
type expander struct{ err error }

func (x *expander) text(text string) string {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		value, set := os.LookupEnv(parts[1])
		fallback, hasFallback := strings.CutPrefix(parts[2], ":-")
		if strings.HasPrefix(parts[1], "input:") {
			x.err = cmp.Or(x.err, fmt.Errorf("nobody is asked for %s; write ${NAME} for an environment variable", reference))
		} else if !set && !hasFallback {
			x.err = cmp.Or(x.err, fmt.Errorf("the environment variable %s is not set", parts[1]))
		}
		return cmp.Or(value, fallback)
	})
}

func (x *expander) values(named map[string]word) map[string]string {
	filled := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		filled[name] = x.text(string(named[name]))
	}
	return filled
}
