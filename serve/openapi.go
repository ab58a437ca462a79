package serve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentmesh/agentmesh/internal/schema"
)

type object = map[string]any

// shape is a type of the API.
type shape struct {
	name   string
	schema func() (json.RawMessage, error)
}

// shapeOf names Page[Run] as "RunPage".
func shapeOf[T any]() *shape {
	name, item, generic := strings.Cut(reflect.TypeFor[T]().Name(), "[")
	if generic {
		name = item[strings.LastIndexByte(item, '.')+1:len(item)-1] + name
	}
	return &shape{name, schemaOf[T]}
}

// describer writes an OpenAPI 3.1 document.
type describer struct {
	schemas map[string]json.RawMessage
	paths   map[string]object
	err     error
}

// openAPI describes the routes. That for starting a run stands once for each pipeline, with its input.
func (s *Server) openAPI(routes []route) (json.RawMessage, error) {
	d := describer{schemas: map[string]json.RawMessage{}, paths: map[string]object{}}
	var outputs []object
	for _, rt := range routes {
		if rt.name != startRun {
			d.add(rt, nil)
			continue
		}
		for i, p := range s.Pipelines() {
			name := d.nameFor(p.Name, i)
			own := rt
			own.name, own.summary = "start"+name, cmp.Or(p.Description, "Start a run of "+p.Name)
			own.pattern = strings.Replace(rt.pattern, "{name}", url.PathEscape(p.Name), 1)
			d.add(own, object{
				"type": "object", "required": []string{"input"}, "additionalProperties": false,
				"properties": object{"input": d.define(name+"Input", p.InputSchema), "budget": d.ref(shapeOf[Limits]())},
			})
			outputs = append(outputs, d.define(name+"Output", p.OutputSchema))
		}
	}
	var report object
	d.err = errors.Join(d.err, json.Unmarshal(d.schemas["Report"], &report))
	if properties, ok := report["properties"].(object); ok {
		properties["output"] = object{"anyOf": append(outputs, object{"type": "null"}), "description": "That of the run's pipeline."}
		d.schemas["Report"] = encode(&report)
	}
	return encode(&object{
		"openapi": "3.1.0", "info": object{"title": "agentmesh", "version": "1"}, "servers": []object{{"url": "."}},
		"paths": d.paths, "components": object{"schemas": d.schemas},
	}), d.err
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9]+`)

// nameFor returns a pipeline's name as code generators need it.
func (d *describer) nameFor(pipeline string, index int) string {
	var name strings.Builder
	for _, word := range notInNames.Split(pipeline, -1) {
		if word != "" {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	if name.Len() == 0 || d.schemas[name.String()+"Input"] != nil {
		return fmt.Sprintf("%s_%d", &name, index+1)
	}
	return name.String()
}

// define adds a schema, whose references lead within it, and returns a reference to it.
func (d *describer) define(name string, doc json.RawMessage) object {
	place := "/components/schemas/" + name
	var compact bytes.Buffer
	d.err = errors.Join(d.err, json.Compact(&compact, without("$id", doc))) // against which they would be resolved
	d.schemas[name] = schema.Rebase(compact.Bytes(), place)
	return object{"$ref": "#" + place}
}

func (d *describer) ref(s *shape) object {
	schema, err := s.schema()
	d.err = errors.Join(d.err, err)
	return d.define(s.name, schema)
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// add describes a route. body, if it is set, takes the place of the route's own.
func (d *describer) add(rt route, body object) {
	content := func(mediaType string, schema object) object { return object{mediaType: object{"schema": schema}} }
	method, path, _ := strings.Cut(rt.pattern, " ")
	parameters := []object{}
	for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
		parameters = append(parameters, parameter(match[1], "path"))
	}
	for _, name := range rt.parameters {
		in := "query"
		if unicode.IsUpper(rune(name[0])) {
			in = "header"
		}
		parameters = append(parameters, parameter(name, in))
	}
	operation := object{"operationId": rt.name, "summary": rt.summary, "parameters": parameters, "responses": object{
		strconv.Itoa(rt.status): object{"description": rt.answer.name, "content": content(rt.mediaType, d.ref(rt.answer))},
		"default":               object{"description": "Problem", "content": content("application/problem+json", d.ref(shapeOf[Problem]()))},
	}}
	if body == nil && rt.body != nil {
		body = d.ref(rt.body)
	}
	if body != nil {
		operation["requestBody"] = object{"required": true, "content": content("application/json", body)}
	}
	if d.paths[path] == nil {
		d.paths[path] = object{}
	}
	d.paths[path][strings.ToLower(method)] = operation
}

func parameter(name, in string) object {
	schema := object{"type": "string"}
	switch name {
	case "step", "event":
		schema = object{"type": "integer", "minimum": 0}
	case "limit":
		schema = object{"type": "integer", "minimum": 1, "maximum": largestPage, "default": usualPage}
	case "status":
		schema = object{"type": "array", "items": object{"type": "string", "enum": allStatuses}}
	case keyHeader:
		schema["maxLength"] = maxKeyBytes
	}
	return object{"name": name, "in": in, "required": in == "path", "schema": schema}
}
