package strict

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentmesh/agentmesh/internal/suggest"
)

// maxFaults also bounds the search for what typos meant, which reads every name.
const maxFaults = 100

const noSecrets = "a file holds no secrets, its host does"

var serviceKey = regexp.MustCompile(`sk-or-v1-[0-9a-f]{16}`)

// Fault is something wrong at a place.
type Fault struct {
	Pos
	Err error
}

// Reader reads a file and those that it refers to. The zero value is ready.
type Reader struct {
	faults  []Fault
	noted   map[noted]bool
	bytes   int
	values  int
	refused bool // it has come to a limit

	origins  map[any]*Node             // by the address of what was decoded: its key, or else itself
	unread   map[any]bool              // likewise
	pointees map[pointee]reflect.Value // so that an alias is decoded once
	included map[*Node]entry           // by the key that they replace
}

type noted struct {
	Pos
	text string
}

// Failf notes a fault.
func (r *Reader) Failf(at Pos, format string, args ...any) {
	if len(r.faults) >= maxFaults || r.refused || at.unread {
		return
	}
	err := fmt.Errorf(format, args...)
	if key := (noted{at, err.Error()}); !r.noted[key] {
		put(&r.noted, key, true)
		r.faults = append(r.faults, Fault{at, err})
	}
}

// Hint is [suggest.Hint] for a fault that will be reported.
func (r *Reader) Hint(typed string, known iter.Seq[string]) string {
	if len(r.faults) >= maxFaults {
		return ""
	}
	return suggest.Hint(typed, known)
}

// Faults returns what is wrong by file and line, and whether there may be more.
func (r *Reader) Faults() (faults []Fault, more bool) {
	slices.SortStableFunc(r.faults, func(a, b Fault) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	return r.faults, len(r.faults) >= maxFaults
}

// Failed reports whether there is any fault.
func (r *Reader) Failed() bool { return len(r.faults) > 0 }

// Refused reports whether reading was given up at a limit.
func (r *Reader) Refused() bool { return r.refused }

// Where returns the place of the decoded value at an address.
func (r *Reader) Where(address any) Pos {
	at := cmp.Or(r.origins[address], &Node{}).Pos
	at.unread = r.unread[address]
	return at
}

// Has reports whether a file stated the field at an address, if only wrongly.
func (r *Reader) Has(address any) bool { return r.origins[address] != nil }

func (r *Reader) refuse(at Pos, format string, args ...any) {
	r.Failf(at, format, args...)
	r.refused = true
}

// Spend counts values against [MaxValues], and reports whether reading may go on. It is
// for work on what has been decoded once and is used many times.
func (r *Reader) Spend(at Pos, values int) bool {
	if r.values += values; r.values > MaxValues {
		at.unread = false
		r.refuse(at, "there are more than %d values once aliases are written out, and all else that is shared", MaxValues)
	}
	return !r.refused
}

// SpendText is [Reader.Spend] for texts, by their length.
func (r *Reader) SpendText(at Pos, texts ...string) bool {
	values := 1
	for _, text := range texts {
		values += len(text) / bytesPerValue
	}
	return r.Spend(at, values)
}

func (r *Reader) spend(n *Node, values int) bool { return r.Spend(n.Pos, values) }

// enter counts a value against the limits.
func (r *Reader) enter(n *Node, depth int) bool {
	if depth > MaxDepth {
		r.refuse(n.Pos, "it nests more than %d levels deep", MaxDepth)
	}
	return r.spend(n, 1)
}

// Parse reads one file. It returns nil if that is no YAML or JSON at all.
func (r *Reader) Parse(file string, data []byte) *Node {
	if r.bytes += len(data); r.bytes > MaxBytes {
		r.refuse(Pos{File: file}, "it is larger than %d MiB, counting the files that go with it", MaxBytes>>20)
	}
	if r.refused {
		return nil
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		r.Failf(Pos{File: file, Line: 1 + strings.Count(string(text), "\n")}, "it is not valid UTF-8; save the file as UTF-8")
		return nil
	}
	if found := serviceKey.FindIndex(text); found != nil {
		r.Failf(Pos{File: file, Line: 1 + bytes.Count(text[:found[0]], []byte("\n"))}, "this is an API key; %s", noSecrets)
	}
	// YAML is not quite a superset of JSON: it refuses an emoji that is written as two escapes.
	if strings.EqualFold(path.Ext(file), ".json") || json.Valid(text) {
		return r.parseJSON(file, text)
	}
	return r.parseYAML(file, text)
}

// distinct drops, as faults, the entries of an object whose keys have come before.
func (r *Reader) distinct(n *Node) {
	first, kept := make(map[string]int, len(n.keys)), 0
	for i, key := range n.keys {
		if line, again := first[key.text]; again {
			r.Failf(key.Pos, "the key %q is there twice; the first is on line %d", key.text, line)
			continue
		}
		first[key.text], n.keys[kept], n.items[kept] = key.Line, key, n.items[i]
		kept++
	}
	n.keys, n.items = n.keys[:kept], n.items[:kept]
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
