package strict

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// jsonParser turns valid JSON into nodes.
type jsonParser struct {
	*Reader
	decoder *json.Decoder
	text    []byte
	at      Pos
	counted int64 // how much of text at.Line covers
}

func (r *Reader) parseJSON(file string, text []byte) *Node {
	p := jsonParser{Reader: r, decoder: json.NewDecoder(bytes.NewReader(text)), text: text, at: Pos{File: file, Line: 1}}
	if invalid, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		at := max(invalid.Offset-1, 0)
		r.Failf(p.reach(at), "it is not valid JSON: %v%s", invalid, jsonRemedy(text[:at], text[at:]))
		return nil
	}
	p.decoder.UseNumber()
	if root := p.value(0); !r.refused {
		return root
	}
	return nil
}

// jsonRemedy names the usual causes of a syntax error between two parts of a text.
func jsonRemedy(before, rest []byte) string {
	switch first := string(rest[:min(len(rest), 1)]); {
	case first == "/" || first == "#":
		return "; JSON has no comments, though YAML has"
	case first == "`":
		return "; " + removeFence
	case (first == "}" || first == "]") && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return "; remove the comma before it"
	}
	return ""
}

func (p *jsonParser) reach(offset int64) Pos {
	p.at.Line += bytes.Count(p.text[p.counted:offset], []byte("\n"))
	p.counted = offset
	return p.at
}

func (p *jsonParser) value(depth int) *Node {
	token, _ := p.decoder.Token()
	n := &Node{Pos: p.reach(p.decoder.InputOffset()), literal: "null"}
	switch token := token.(type) {
	case string:
		n.kind, n.text = stringKind, token
	case json.Number:
		n.kind, n.text, n.literal = numberKind, token.String(), token.String()
	case bool:
		n.kind, n.text, n.literal = boolKind, fmt.Sprint(token), fmt.Sprint(token)
	case json.Delim:
		if n.kind = listKind; token == '{' {
			n.kind = objectKind
		}
		for p.decoder.More() && p.enter(n, depth) {
			if n.kind == objectKind {
				n.keys = append(n.keys, p.value(depth+1))
			}
			n.items = append(n.items, p.value(depth+1))
		}
		if _, _ = p.decoder.Token(); n.kind == objectKind {
			p.distinct(n)
		}
	}
	return n
}
