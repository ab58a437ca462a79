package strict

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
)

// jsonParser turns valid JSON into nodes.
type jsonParser struct {
	*Reader
	decoder *jsontext.Decoder
	text    []byte
	at      Pos
	counted int64 // how much of text at.Line covers
}

func (r *Reader) parseJSON(file string, text []byte) *Node {
	// A repeated key is left to distinct, which tells both lines and lets the reading go on.
	decoder := jsontext.NewDecoder(bytes.NewReader(text), json.DefaultOptionsV1())
	p := jsonParser{Reader: r, decoder: decoder, text: text, at: Pos{File: file, Line: 1}}
	if invalid, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		at := max(invalid.Offset-1, 0)
		r.Failf(p.reach(at), "it is not valid JSON: %v%s", invalid, jsonRemedy(text[:at], text[at:]))
		return nil
	}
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
	token, _ := p.decoder.ReadToken()
	n := &Node{Pos: p.reach(p.decoder.InputOffset()), literal: "null"}
	switch kind := token.Kind(); kind {
	case jsontext.KindString:
		n.kind, n.text = stringKind, token.String()
	case jsontext.KindNumber:
		n.kind, n.text, n.literal = numberKind, token.String(), token.String()
	case jsontext.KindTrue, jsontext.KindFalse:
		n.kind, n.text, n.literal = boolKind, token.String(), token.String()
	case jsontext.KindBeginArray, jsontext.KindBeginObject:
		end := jsontext.KindEndArray
		if n.kind = listKind; kind == jsontext.KindBeginObject {
			n.kind, end = objectKind, jsontext.KindEndObject
		}
		for p.decoder.PeekKind() != end && p.enter(n, depth) {
			if n.kind == objectKind {
				n.keys = append(n.keys, p.value(depth+1))
			}
			n.items = append(n.items, p.value(depth+1))
		}
		if _, _ = p.decoder.ReadToken(); n.kind == objectKind {
			p.distinct(n)
		}
	}
	return n
}
