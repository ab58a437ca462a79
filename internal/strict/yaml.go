package strict

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

const (
	quoteTemplates  = `put quotes around text that begins with "{{"`
	spaceAfterColon = "put a plain space after the colon; that is a no-break space, as from a web page"
	removeFence     = "remove the Markdown fence around the file"
	plainSpaces     = "indent with plain spaces; these are no-break spaces, as from a web page"
)

// The library reads YAML 1.2, but refuses a file that says that it is.
var directive = regexp.MustCompile(`(?m)^%YAML 1\.2`)

// yamlParser turns the library's nodes into ours, with aliases and merges resolved.
type yamlParser struct {
	*Reader
	file     string
	anchored map[*yaml.Node]*Node // nil while that node is being read
}

func (r *Reader) parseYAML(file string, text []byte) (root *Node) {
	text = directive.ReplaceAll(text, []byte("%YAML 1.1"))
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
	p := yamlParser{r, file, map[*yaml.Node]*Node{}}
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err != nil {
			break
		}
		switch n := p.value(document.Content[0]); {
		case n.kind == nullKind: // as after a closing "---"
		case root != nil:
			r.Failf(n.Pos, `a second document begins after "---"; a file holds one`)
			return nil
		default:
			root = n
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		p.syntax(err, text)
		return nil
	case r.refused:
		return nil
	case root == nil:
		r.Failf(Pos{File: file}, "it is empty")
	}
	return root
}

// mistakes are the usual causes of a syntax error, by the look of its line.
var mistakes = []struct {
	line   *regexp.Regexp
	remedy string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`^ *\x{a0}`), plainSpaces},
	{regexp.MustCompile(`:\x{a0}`), spaceAfterColon},
	{regexp.MustCompile("^ *```"), removeFence},
	{regexp.MustCompile(`[:-] +\{\{`), quoteTemplates},
	{regexp.MustCompile(`^[^:]*: +[^"'{\[].*: `), `put quotes around text that has ": " in it`},
}

func (p *yamlParser) syntax(err error, text []byte) {
	failed, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		p.Failf(Pos{File: p.file}, "it is not valid YAML: %v", err)
		return
	}
	message, remedy := strings.TrimSpace(failed.Message+" "+failed.ContextMsg), ""
	if lines := bytes.Split(text, []byte("\n")); failed.Mark.Line > 0 && failed.Mark.Line <= len(lines) {
		// A key with no proper colon shows only on the next line.
		before, at := lines[max(failed.Mark.Line-2, 0)], lines[failed.Mark.Line-1]
		for _, m := range mistakes {
			if m.line.Match(at) || m.remedy == spaceAfterColon && m.line.Match(before) {
				remedy = "; " + m.remedy
				break
			}
		}
	}
	p.Failf(Pos{File: p.file, Line: failed.Mark.Line}, "it is not valid YAML: %s%s", message, remedy)
}

func (p *yamlParser) value(y *yaml.Node) *Node {
	n := &Node{File: p.file, Line: y.Line, literal: "null"}
	if y.Kind == yaml.AliasNode {
		if p.anchored[y.Alias] == nil {
			p.refuse(n.Pos, "the alias *%s stands inside its own anchor", y.Value)
		}
		return cmp.Or(p.anchored[y.Alias], n)
	}
	switch tag := y.ShortTag(); {
	case !p.spend(n, 1):
	case !strings.HasPrefix(tag, "!!") || tag == "!!binary":
		p.Failf(n.Pos, `the tag %s means nothing here; put quotes around text that begins with "!"`, tag)
		n.kind = stringKind
	case y.Kind == yaml.SequenceNode:
		n.kind = listKind
		for _, item := range y.Content {
			n.items = append(n.items, p.value(item))
		}
	case y.Kind == yaml.MappingNode:
		p.mapping(n, y)
	case tag != "!!null":
		n.kind, n.text = stringKind, y.Value
		if kind, typed := map[string]kind{"!!bool": boolKind, "!!int": numberKind, "!!float": numberKind}[tag]; typed {
			n.kind, n.literal = kind, literal(y)
		}
		if n.literal == "" { // such as .inf, which JSON cannot hold
			n.kind = stringKind
		}
	}
	if y.Anchor != "" {
		p.anchored[y] = n
	}
	return n
}

// literal returns a number or a boolean as JSON. One that is JSON already keeps all its digits.
func literal(y *yaml.Node) string {
	if json.Valid([]byte(y.Value)) {
		return y.Value
	}
	var value any
	if y.Load(&value) != nil {
		return ""
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func (p *yamlParser) mapping(n *Node, y *yaml.Node) {
	n.kind = objectKind
	var merged []*Node
	for pair := range slices.Chunk(y.Content, 2) {
		switch key, item := p.value(pair[0]), p.value(pair[1]); {
		case pair[0].ShortTag() == "!!merge" && item.kind == listKind:
			merged = append(merged, item.items...)
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, item)
		case key.kind == objectKind && item.kind == nullKind:
			p.Failf(key.Pos, "YAML reads this as a mapping; %s", quoteTemplates)
			n.kind, n.text = stringKind, "?"
		case strings.HasPrefix(key.text, "\u00a0"):
			p.refuse(key.Pos, plainSpaces)
		case strings.Contains(key.text, ":\u00a0"):
			p.refuse(key.Pos, spaceAfterColon)
		case !key.scalar():
			p.Failf(key.Pos, "a key must be text, and this is %s", key.describe())
		default:
			n.keys, n.items = append(n.keys, new(*key)), append(n.items, item) // a key stands for its entry, even if it is an alias
		}
	}
	if p.distinct(n); len(merged) > 0 {
		p.merge(n, merged)
	}
}

// merge adds to n the entries of "<<" that it lacks, the earlier sources first.
func (p *yamlParser) merge(n *Node, sources []*Node) {
	has := map[string]bool{}
	for _, key := range n.keys {
		has[key.text] = true
	}
	for _, source := range sources {
		if source.kind != objectKind {
			p.Failf(n.Pos, `"<<" takes mappings, and is given %s`, source.describe())
		}
		for i := 0; i < len(source.keys) && p.spend(n, 1); i++ {
			if key := source.keys[i]; !has[key.text] {
				has[key.text], n.keys, n.items = true, append(n.keys, key), append(n.items, source.items[i])
			}
		}
	}
}
