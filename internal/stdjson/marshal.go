package stdjson

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"strings"
)

// Options are those of encoding/json, but leave <, > and & as they are: no browser
// reads the text, and escapes cost a model tokens.
var Options = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

// Marshal is json.Marshal under [Options]. The strings of raw JSON within the value stay
// as they are, byte for byte. Digests are taken of what it returns, so that cannot change.
func Marshal(value any) ([]byte, error) { return MarshalWith(value, Options) }

// MarshalWith is [Marshal] under options that extend [Options].
func MarshalWith(value any, options jsonv2.Options) ([]byte, error) {
	text, err := jsonv2.Marshal(value, options)
	if err != nil || !bytes.Contains(text, []byte(`\u2028`)) && !bytes.Contains(text, []byte(`\u2029`)) {
		return text, err
	}
	// One option escapes these two separators both in Go's strings, where stored digests
	// have them escaped, and in raw JSON, where they do not. So those go by in disguise.
	line, paragraph := rand.Text(), rand.Text()
	disguise := strings.NewReplacer("\u2028", line, "\u2029", paragraph)
	text, err = jsonv2.Marshal(value, options, jsonv2.WithMarshalers(jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, m json.Marshaler) error {
		kind, n := enc.StackIndex(enc.StackDepth())
		if _, preferred := m.(jsonv2.MarshalerTo); preferred || kind == jsontext.KindBeginObject && n%2 == 0 {
			return errors.ErrUnsupported // MarshalJSON yields to that method, and never writes a key
		}
		raw, err := m.MarshalJSON()
		if err != nil {
			return err
		}
		return enc.WriteValue(jsontext.Value(disguise.Replace(string(raw))))
	})))
	return []byte(strings.NewReplacer(line, "\u2028", paragraph, "\u2029").Replace(string(text))), err
}

// Canonical is the same for JSON that differs only in its form. Any other text stays as it is.
func Canonical(text string) string {
	if value := jsontext.Value(text); value.Canonicalize(jsontext.CanonicalizeRawInts(false)) == nil {
		return string(value)
	}
	return text
}
