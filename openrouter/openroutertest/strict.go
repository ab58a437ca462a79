package openroutertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// checkStrict applies the rules of providers that enforce a schema: the root
// is an object, and every object is closed and requires all its properties.
func checkStrict(schema json.RawMessage) error {
	var root object
	if json.Unmarshal(schema, &root) != nil || (root["type"] != "object" && root["$ref"] == nil) {
		return errors.New(`a strict schema must have "type": "object" at its root`)
	}
	return checkClosed(root, "#")
}

func checkClosed(node any, path string) error {
	schema, ok := node.(object)
	if !ok {
		return nil
	}
	properties, _ := schema["properties"].(object)
	types, _ := schema["type"].([]any)
	if properties != nil || schema["type"] == "object" || slices.Contains(types, "object") {
		if schema["additionalProperties"] != false {
			return fmt.Errorf("at %s, additionalProperties must be supplied and be false", path)
		}
		required, _ := schema["required"].([]any)
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			if !slices.Contains(required, any(name)) {
				return fmt.Errorf("at %s, required must include every property, but lacks %q", path, name)
			}
		}
	}

	children := object{"items": schema["items"]}
	for _, keyword := range []string{"properties", "$defs", "definitions"} {
		named, _ := schema[keyword].(object)
		for name, child := range named {
			children[keyword+"/"+name] = child
		}
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf", "prefixItems"} {
		listed, _ := schema[keyword].([]any)
		for i, child := range listed {
			children[fmt.Sprintf("%s/%d", keyword, i)] = child
		}
	}
	for _, at := range slices.Sorted(maps.Keys(children)) {
		if err := checkClosed(children[at], path+"/"+at); err != nil {
			return err
		}
	}
	return nil
}
