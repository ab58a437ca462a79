package tool

import (
	"context"
	"sync"

	"github.com/agentmesh/agentmesh/internal/stdjson"
)

// Text returns a tool whose input is free text with no schema, such as a program, a
// query or a patch. The text reaches fn as the model wrote it: nothing is trimmed,
// unfenced or parsed. The description should say what to write.
//
// Chat services know only tools that take an object, so the text travels as the one
// string in it. That object is what events, approvers and journals have as the call's
// arguments, and [TextOf] reads it. [Touches] and [Keyed] take the text itself.
func Text[Out any](name, description string, fn func(ctx context.Context, text string) (Out, error), options ...Option) Tool {
	return newFunction(name, description, textSchema(), fn, options)
}

// TextCall returns the call of a [Text] tool with that text.
func TextCall(text string) Call {
	arguments, _ := stdjson.Marshal(textArguments{text}) // a string always has an encoding
	return Call{Arguments: string(arguments)}
}

// TextOf returns the text in the arguments of a call of a [Text] tool.
func TextOf(arguments string) (string, error) {
	call, err := textSchema().Check(Call{Arguments: arguments})
	if err != nil {
		return "", err
	}
	return *call.checked.input.(*string), nil
}

type textArguments struct {
	Input string `json:"input"`
}

var textSchema = sync.OnceValue(func() *Schema {
	object := SchemaOf[textArguments]()
	return &Schema{doc: object.doc, decode: func(arguments string) (any, error) {
		in, err := object.decode(arguments)
		if err != nil {
			return nil, err
		}
		return &in.(*textArguments).Input, nil
	}}
})
