package workspace

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
)

const (
	defaultMaxOutput = 32 << 10
	defaultMaxFile   = 16 << 20
	// leastOutput holds one line and the note that more follows.
	leastOutput = 1 << 10
)

// Access says what may be done within a root. It has no default.
type Access string

// The kinds of access.
const (
	ReadOnly  Access = "readOnly"
	ReadWrite Access = "readWrite"
)

// Root is a folder of the host that tools may reach.
type Root struct {
	// ID is the name by which models and policies know the folder. It has up to
	// 64 letters, digits, underscores and hyphens.
	ID string
	// Path is that of an existing folder.
	Path   string
	Access Access
}

// Config describes a workspace.
type Config struct {
	// Roots may not lie within one another.
	Roots []Root
	// DefaultRoot is the ID that a call means if it names none. It is needed if
	// there are several roots.
	DefaultRoot string

	// MaxOutputBytes limits what one call returns. The default is 32 KiB, and the
	// least 1 KiB.
	MaxOutputBytes int
	// MaxFileBytes is the largest file that is written, edited or searched. The
	// default is 16 MiB. A file of any size can be read, a part at a time.
	MaxFileBytes int
}

var validID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (c Config) validate() error {
	var faults []error
	fault := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	seen := map[string]bool{}
	for _, r := range c.Roots {
		if !validID.MatchString(r.ID) {
			fault("root %q: an id has 1 to 64 letters, digits, underscores and hyphens", r.ID)
		}
		if seen[r.ID] {
			fault("two roots have the id %q", r.ID)
		}
		if r.Path == "" {
			fault("root %q has no path", r.ID)
		}
		if r.Access != ReadOnly && r.Access != ReadWrite {
			fault("root %q: its access is %q; set it to %q or %q", r.ID, r.Access, ReadOnly, ReadWrite)
		}
		seen[r.ID] = true
	}
	switch {
	case len(c.Roots) == 0:
		fault("there are no roots")
	case c.DefaultRoot == "" && len(c.Roots) > 1:
		fault("there are several roots; name one as the default")
	case c.DefaultRoot != "" && !seen[c.DefaultRoot]:
		fault("the default root %q is not among the roots", c.DefaultRoot)
	}
	if c.MaxFileBytes < 0 || c.MaxOutputBytes != 0 && c.MaxOutputBytes < leastOutput {
		fault("MaxFileBytes may not be negative, nor MaxOutputBytes below %d; leave them zero for the defaults", leastOutput)
	}
	return errors.Join(faults...)
}

// ParseConfig reads a configuration such as this one:
//
//	{
//	  "version": 1,
//	  "defaultRootId": "outputs",
//	  "roots": [
//	    {"id": "evidence", "path": "/mounted/evidence", "access": "readOnly"},
//	    {"id": "outputs", "path": "/mounted/outputs", "access": "readWrite"}
//	  ]
//	}
//
// It refuses a key that is unknown, repeated or in another case, and a path that
// is not absolute.
func ParseConfig(data []byte) (Config, error) {
	cfg, err := parseConfig(bytes.TrimPrefix(data, []byte(bom)))
	if err != nil {
		return Config{}, fmt.Errorf("workspace configuration: %w", err)
	}
	return cfg, nil
}

func parseConfig(data []byte) (cfg Config, err error) {
	var file *struct {
		Version     int    `json:"version"`
		DefaultRoot string `json:"defaultRootId"`
		Roots       []struct {
			ID     string `json:"id"`
			Path   string `json:"path"`
			Access Access `json:"access"`
		} `json:"roots"`
	}
	// v2 lets no second "access", and no "ACCESS", overrule the one that a reviewer saw.
	switch err := json.Unmarshal(data, &file, json.RejectUnknownMembers(true)); {
	case err != nil:
		return cfg, err
	case file == nil:
		return cfg, errors.New("it is not a JSON object")
	case file.Version != 1:
		return cfg, errors.New(`"version" must be 1`)
	}
	cfg.DefaultRoot = file.DefaultRoot
	for _, r := range file.Roots {
		if !filepath.IsAbs(r.Path) {
			return cfg, fmt.Errorf("root %q: the path %q is not absolute", r.ID, r.Path)
		}
		cfg.Roots = append(cfg.Roots, Root(r))
	}
	return cfg, cfg.validate()
}
