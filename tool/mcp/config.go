package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/tool"
)

// Config says how to reach a server. It needs a Name, and a Command or a URL.
type Config struct {
	// Name begins the name of each tool, as in "github__get_issue". It has up to 32 letters,
	// digits and hyphens, with single underscores between them.
	Name string

	// Command is a program that speaks MCP on its stdin and stdout. No shell reads it or its Args.
	Command string
	Args    []string
	// Env is the program's whole environment. If it is empty, so is that: a launcher such
	// as npx needs at least a PATH.
	Env map[string]string
	// Dir is its working folder. The default is that of this process.
	Dir string

	// URL is an endpoint of streamable HTTP. Header goes with each request, and to no other origin.
	URL    string
	Header http.Header
	// Transport makes the requests, such as one that adds an OAuth token.
	Transport http.RoundTripper

	// Declare has what the host knows of some tools, by the server's names for them, such as
	// tool.WithEffects(tool.Read). Every other tool counts as a write, whatever its server
	// claims. The functions of tool.Touches and tool.Keyed take a json.RawMessage.
	Declare map[string][]tool.Option

	// StartTimeout limits the start of the server with the listing of its tools, and Timeout
	// each call. The defaults are 30 seconds and 2 minutes.
	StartTimeout, Timeout time.Duration
	// MaxMessageBytes limits each message from the server, and its whole list of tools.
	// The default is 16 MiB.
	MaxMessageBytes int
	// MaxTextBytes is where the text of a result is cut off. The default is 256 KiB.
	MaxTextBytes int
}

// complete returns a copy that shares nothing with c, with the defaults.
func (c Config) complete() Config {
	c.Args, c.Env, c.Header = slices.Clone(c.Args), maps.Clone(c.Env), c.Header.Clone()
	c.StartTimeout, c.Timeout = cmp.Or(c.StartTimeout, 30*time.Second), cmp.Or(c.Timeout, 2*time.Minute)
	c.MaxMessageBytes, c.MaxTextBytes = cmp.Or(c.MaxMessageBytes, 16<<20), cmp.Or(c.MaxTextBytes, 256<<10)
	return c
}

// check quotes no value that may be a secret.
func (c *Config) check() error {
	switch address, err := url.Parse(c.URL); {
	case len(c.Name) > maxServerBytes || !serverName.MatchString(c.Name):
		return fmt.Errorf("a server's name has 1 to %d letters, digits and hyphens, with single underscores between them", maxServerBytes)
	case (c.Command == "") == (c.URL == ""):
		return errors.New("it needs a command or a URL, and not both")
	case c.URL == "" && (len(c.Header) > 0 || c.Transport != nil):
		return errors.New("headers and a transport are for a URL, and it has a command")
	case c.Command == "" && (len(c.Args)+len(c.Env) > 0 || c.Dir != ""):
		return errors.New("arguments, an environment and a folder are for a command, and it has a URL")
	case c.URL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("its URL must be a valid one that begins with http:// or https://")
	case min(c.StartTimeout, c.Timeout) < 0 || min(c.MaxMessageBytes, c.MaxTextBytes) < 0:
		return errors.New("a limit is negative; leave it zero for the default")
	}
	for name, value := range c.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			name, _, _ = strings.Cut(name, "=")
			return fmt.Errorf("the environment variable %q has an invalid name or value", name)
		}
	}
	for name, values := range c.Header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			name, _, _ = strings.Cut(name, ":")
			return fmt.Errorf("the header %q has an invalid name or value", name)
		}
	}
	return nil
}

var (
	secretFlag  = regexp.MustCompile(`(?i)^[\w-]*(key|token|secret|password|header)[\w-]*$`)
	urlPassword = regexp.MustCompile(`://[^/:@]*:([^@]+)@`)
)

// censor returns what hides the secrets that c may hold.
func (c *Config) censor() *strings.Replacer {
	secrets := slices.Collect(maps.Values(c.Env))
	for i, arg := range c.Args {
		if flag, value, _ := strings.Cut(arg, "="); secretFlag.MatchString(flag) {
			secrets = append(secrets, value)
		} else if i > 0 && secretFlag.MatchString(c.Args[i-1]) {
			secrets = append(secrets, arg)
		}
		if login := urlPassword.FindStringSubmatch(arg); login != nil {
			secrets = append(secrets, login[1])
		}
	}
	address, _ := url.Parse(c.URL) // check refuses one that is invalid
	return remote.Censor(address, c.Header, secrets...)
}
