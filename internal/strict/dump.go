package strict

import (
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v4"
)

// entry takes the place of a key and its value.
type entry struct {
	key   string
	value *Node
}

// Replace has [Reader.Dump] write key and value in the place of the decoded field at
// an address, such as a file's content in the place of its name.
func (r *Reader) Replace(address any, key string, value *Node) {
	put(&r.included, r.origins[address], entry{key, value})
}

// Text returns a node for [Reader.Replace].
func Text(text string) *Node { return &Node{kind: stringKind, text: text} }

// With returns the mapping n with one more entry, at its head.
func (n *Node) With(key string, value *Node) *Node {
	return &Node{Pos: n.Pos, kind: objectKind, keys: append([]*Node{Text(key)}, n.keys...), items: append([]*Node{value}, n.items...)}
}

// Dump writes root as YAML, without its comments. What stands in several places is
// written once, under an anchor.
func (r *Reader) Dump(root *Node) ([]byte, error) {
	d := dumper{included: r.included, written: map[*Node]*yaml.Node{}}
	return yaml.Dump(d.node(root), yaml.WithLineWidth(-1))
}

type dumper struct {
	included map[*Node]entry
	written  map[*Node]*yaml.Node
	anchors  int
}

func (d *dumper) node(n *Node) *yaml.Node {
	const short = 40 // a text that is easier to read again than to look up
	if first := d.written[n]; first != nil {
		if first.Anchor == "" {
			d.anchors++
			first.Anchor = "shared" + strconv.Itoa(d.anchors)
		}
		return &yaml.Node{Kind: yaml.AliasNode, Alias: first, Value: first.Anchor}
	}
	y := scalar(n)
	if n.kind >= listKind {
		y = &yaml.Node{Kind: map[kind]yaml.Kind{listKind: yaml.SequenceNode, objectKind: yaml.MappingNode}[n.kind]}
	}
	if n.kind >= listKind || len(n.text) > short {
		d.written[n] = y
	}
	for i, item := range n.items {
		if n.kind == objectKind {
			key := n.keys[i]
			if e, replaced := d.included[key]; replaced {
				key, item = Text(e.key), e.value
			}
			y.Content = append(y.Content, scalar(Text(key.text)))
		}
		y.Content = append(y.Content, d.node(item))
	}
	return y
}

func scalar(n *Node) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.text}
	switch {
	case n.kind == nullKind:
		y.Value = "null"
	case n.kind == stringKind && !plain.MatchString(n.text):
		y.Tag, y.Style = "!!str", yaml.DoubleQuotedStyle
	case n.kind == stringKind:
		y.Tag = "!!str"
	}
	return y
}

// plain is text that the library may write as it likes. Any other gets double quotes,
// the one style that keeps every character.
var plain = regexp.MustCompile(`^[\pL{][\pL\pM\pN\pP\pS]*(?:(?: |\n+)[\pL\pM\pN\pP\pS]+)*\n?$`)
