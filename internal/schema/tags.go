package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

var (
	isKeyword = regexp.MustCompile(`^(\w+=|(required|nullable|uniqueItems)$)`)
	freeText  = regexp.MustCompile(`^(description|title|pattern|default|example)=`)
)

// splitKeywords splits a jsonschema tag. In prose and in patterns such as
// \d{1,3}, a comma ends the keyword only if the next follows directly. A tag
// that begins with no keyword is a description, as it is in the MCP SDK.
func splitKeywords(tag string) []string {
	if tag == "" {
		return nil
	}
	pieces := strings.Split(tag, ",")
	keywords := []string{pieces[0]}
	if !isKeyword.MatchString(pieces[0]) {
		keywords[0] = "description=" + pieces[0]
	}
	for _, piece := range pieces[1:] {
		last := &keywords[len(keywords)-1]
		before, escaped := strings.CutSuffix(*last, `\`)
		next := strings.TrimSpace(piece)
		prose := next != piece && strings.HasPrefix(before, "description=")
		if escaped || prose || freeText.MatchString(before) && !isKeyword.MatchString(next) {
			*last = before + "," + piece
		} else if next != "" {
			keywords = append(keywords, next)
		}
	}
	return keywords
}

// annotate applies the field's tags to its schema. A keyword without effect is
// an error: its author relies on a check that would not be made.
func (f field) annotate(s *jsonschema.Schema) (*jsonschema.Schema, error) {
	description := cmp.Or(f.Tag.Get("jsonschema_description"), s.Description)
	s.Description = ""
	for _, keyword := range splitKeywords(f.Tag.Get("jsonschema")) {
		switch name, value, _ := strings.Cut(keyword, "="); {
		case keyword == "required", keyword == "nullable", keyword == "uniqueItems=false":
		case name == "description":
			description = value
		case keyword == "uniqueItems" && s.Type == "array":
			s.UniqueItems = true
		case !applyKeyword(s, keyword):
			return nil, fmt.Errorf("the jsonschema tag %q is unknown, malformed, or does not apply to a %v", keyword, f.Type)
		}
	}
	if s.Ref != "" && description != "" {
		s = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s}} // strict mode allows nothing beside a reference
	}
	s.Description = description
	return s, nil
}

// applyKeyword reports whether keyword changed s. The library reads keywords
// only from a struct's tags, so it is shown a struct with that one tag.
func applyKeyword(s *jsonschema.Schema, keyword string) bool {
	before, _ := json.Marshal(s)
	holder := reflect.StructOf([]reflect.StructField{{
		Name: "F", Type: reflect.TypeFor[int](),
		Tag: reflect.StructTag("jsonschema:" + strconv.Quote(strings.ReplaceAll(keyword, ",", `\,`))),
	}})
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: func(t reflect.Type) *jsonschema.Schema {
		if t == holder {
			return nil
		}
		return s
	}}
	reflector.ReflectFromType(holder)
	after, _ := json.Marshal(s)
	return !bytes.Equal(before, after)
}
