// Package schema generates JSON Schemas from Go types, and checks what models
// write against them.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/agentmesh/agentmesh/internal/wirejson"
)

const (
	// MaxDepth is how deeply a document may nest.
	MaxDepth = 100
	// The report of an invalid document goes to a model, which is paid to read it.
	maxFaults, maxFaultBytes = 10, 300
)

var english = message.NewPrinter(language.English)

// Validator checks documents against one schema. It is safe for concurrent use.
type Validator struct{ compiled *jsonschema.Schema }

// Compile reads a JSON Schema. References may lead only within it.
func Compile(doc []byte) (*Validator, error) {
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(TrimBOM(doc)))
	if err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads files
	c.AssertFormat()
	const location = "mem:///schema"
	if err := c.AddResource(location, parsed); err != nil {
		return nil, err
	}
	compiled, err := c.Compile(location)
	if err != nil {
		return nil, fmt.Errorf("the schema is invalid: %w", err)
	}
	return &Validator{compiled}, nil
}

// TrimBOM drops the byte order mark with which some editors begin a file.
func TrimBOM(doc []byte) []byte { return bytes.TrimPrefix(doc, []byte("\uFEFF")) }

// Validate returns nil if text is JSON that fits the schema. Its error says
// what is wrong and where, and is the same for the same text.
func (v *Validator) Validate(text string) error {
	value, err := wirejson.Value(text)
	if err != nil {
		return notJSON(text, err)
	}
	if len(text) > 2*MaxDepth && deeper(value, MaxDepth) {
		return fmt.Errorf("the JSON nests more than %d levels deep", MaxDepth)
	}
	err = v.compiled.Validate(value)
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	faults := collect(nil, invalid)
	slices.Sort(faults)
	if faults = slices.Compact(faults); len(faults) > maxFaults {
		faults = append(faults[:maxFaults], fmt.Sprintf("and %d more", len(faults)-maxFaults))
	}
	return errors.New(strings.Join(faults, "; "))
}

// notJSON prefers the words of encoding/json, which never vary.
func notJSON(text string, err error) error {
	if plain := json.Unmarshal([]byte(text), new(json.RawMessage)); plain != nil {
		err = plain
	}
	return errors.New(shorten("not valid JSON: " + err.Error()))
}

func collect(faults []string, e *jsonschema.ValidationError) []string {
	for _, cause := range e.Causes {
		faults = collect(faults, cause)
	}
	if len(e.Causes) > 0 {
		return faults
	}
	if extra, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
		slices.Sort(extra.Properties)
	}
	fault := e.ErrorKind.LocalizedString(english)
	if len(e.InstanceLocation) > 0 {
		fault = "at /" + strings.Join(e.InstanceLocation, "/") + ": " + fault
	}
	return append(faults, shorten(fault))
}

func shorten(fault string) string {
	if half := maxFaultBytes / 2; len(fault) > maxFaultBytes {
		return strings.ToValidUTF8(fault[:half]+"…"+fault[len(fault)-half:], "")
	}
	return fault
}

func deeper(value any, levels int) bool {
	switch v := value.(type) {
	case []any:
		return levels == 0 || slices.ContainsFunc(v, func(item any) bool { return deeper(item, levels-1) })
	case map[string]any:
		for _, item := range v {
			if levels == 0 || deeper(item, levels-1) {
				return true
			}
		}
	}
	return false
}
