package workflow

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/internal/strict"
)

// template is text with expressions in {{ }}. What they give is never read again.
type template []piece

// piece is some text, and then an expression unless it is the last.
type piece struct {
	text string
	expr *expression
}

func (v *view) template(at strict.Pos, text string) (t template) {
	for v.b.SpendText(at, text); !v.b.Refused(); {
		before, rest, found := strings.Cut(text, "{{")
		if !found {
			return append(t, piece{text: text})
		}
		end, err := closing(rest)
		if err != nil {
			v.b.Failf(at, "in %.40q: %v", "{{"+rest, err)
			return t
		}
		t, text = append(t, piece{before, v.expression(at, rest[:end], reflect.Invalid)}), rest[end+len("}}"):]
	}
	return nil
}

// closing finds the }} that ends an expression, past its own strings and braces.
func closing(code string) (int, error) {
	var quote byte
	for i, depth := 0, 0; i < len(code); i++ {
		switch c := code[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(code[i:], "}}"):
			return i, nil
		}
	}
	return 0, errors.New(`there is no }} to close it; for the braces themselves, write {{ "{{" }}`)
}

func (t template) render(vars variables) (string, error) {
	var out strings.Builder
	for _, p := range t {
		if out.WriteString(p.text); p.expr == nil {
			continue
		}
		value, err := p.expr.required(vars)
		if err != nil {
			return "", err
		}
		text, err := show(value)
		if err != nil {
			return "", p.expr.fault("%v", err)
		}
		out.WriteString(text)
	}
	return out.String(), nil
}

// show writes text as it is, and any other value as JSON.
func show(value any) (string, error) {
	if text, isText := value.(string); isText {
		return strings.ToValidUTF8(text, "\uFFFD"), nil
	}
	text, err := stdjson.Marshal(value)
	return string(text), err
}

// filler makes the arguments of a tool.
type filler func(variables) (any, error)

// filler takes each text within value for a template. One that is a lone expression
// keeps the type of what that gives, and nothing else can change the arguments' shape.
func (v *view) filler(at strict.Pos, value any) filler {
	if !v.b.Spend(at, 1) {
		return nil
	}
	switch value := value.(type) {
	case string:
		t := v.template(at, value)
		if len(t) == 2 && t[0].text+t[1].text == "" {
			return t[0].expr.required
		}
		return func(vars variables) (any, error) { return t.render(vars) }
	case []any:
		items := make([]filler, len(value))
		for i, item := range value {
			items[i] = v.filler(at, item)
		}
		return func(vars variables) (_ any, err error) {
			filled := make([]any, len(items))
			for i := 0; i < len(items) && err == nil; i++ {
				filled[i], err = items[i](vars)
			}
			return filled, err
		}
	case map[string]any:
		fields := map[string]filler{}
		for name, field := range value {
			fields[name] = v.filler(at, field)
		}
		return func(vars variables) (_ any, err error) {
			filled := map[string]any{}
			for name, fill := range fields {
				if filled[name], err = fill(vars); err != nil {
					return nil, fmt.Errorf("%s: %w", name, err)
				}
			}
			return filled, nil
		}
	}
	return func(variables) (any, error) { return value, nil }
}
