package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentmesh/agentmesh/tool"
)

// excerptBytes is how much of a line is shown around a match.
const excerptBytes = 300

type searchArgs struct {
	Root    string `json:"root,omitempty"`
	Path    string `json:"path,omitempty" jsonschema_description:"A folder or file, relative to the root"`
	Pattern string `json:"pattern" jsonschema:"minLength=1,maxLength=1000" jsonschema_description:"A regular expression (RE2) for one line. Begin it with (?i) to ignore case"`
	Glob    string `json:"glob,omitempty" jsonschema:"maxLength=200" jsonschema_description:"Only files such as *.go, or with a slash, paths such as src/**/*.go"`
}

func (a searchArgs) where() (root, path string) { return a.Root, a.Path }

func (a searchArgs) wants(e entry) bool {
	name := e.name
	if strings.Contains(a.Glob, "/") {
		name = e.path
	}
	return e.kind.IsRegular() && (a.Glob == "" || doublestar.MatchUnvalidated(a.Glob, name))
}

func (w *Workspace) searchTool() tool.Tool {
	return w.newTool("search_files", "Finds lines in text files, as path:line:text. It skips links and .git.", tool.Read, w.search, tool.Idempotent())
}

func (w *Workspace) search(ctx context.Context, p place, in searchArgs) (string, error) {
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", err
	}
	// Each further pair of braces would multiply the work of matching.
	if !doublestar.ValidatePattern(in.Glob) || strings.Count(in.Glob, "{") > 2 {
		return "", fmt.Errorf("the glob %q is malformed, or has more than two pairs of braces", in.Glob)
	}
	out := w.newPage()
	var walk walker
	walk.visit = func(e entry) bool {
		if !in.wants(e) {
			return true
		}
		content, err := w.load(e.dir, e.name)
		if err != nil && !errors.Is(err, errBinary) {
			walk.unread++
		}
		n := 0
		for line := range bytes.Lines(bytes.TrimPrefix(content, []byte(bom))) {
			n++
			line = bytes.TrimRight(line, "\r\n")
			at := pattern.FindIndex(line)
			if ctx.Err() != nil || at != nil && !out.add(fmt.Sprintf("%s:%d:%s\n", e.label(), n, excerpt(line, at[0]))) {
				return false
			}
		}
		return true
	}
	if err := walk.walk(ctx, p, maxDepth); err != nil {
		return "", err
	}
	return walk.conclude(out, "No line matches.", "There are more matches: narrow the search."), ctx.Err()
}

// excerpt returns the part of a line around the offset.
func excerpt(line []byte, at int) string {
	if len(line) <= excerptBytes {
		return string(line)
	}
	from := max(at-excerptBytes/3, 0)
	to := min(from+excerptBytes, len(line))
	text := strings.ToValidUTF8(string(line[from:to]), "")
	if from > 0 {
		text = "…" + text
	}
	if to < len(line) {
		text += "…"
	}
	return text
}
