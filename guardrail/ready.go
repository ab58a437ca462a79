package guardrail

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/agentmesh/agentmesh/internal/schema"
)

// NotEmpty rejects an answer that is empty or only white space.
func NotEmpty() Guardrail {
	return New("not_empty", func(_ context.Context, output string) error {
		if strings.TrimSpace(output) == "" {
			return Reject("the answer is empty")
		}
		return nil
	})
}

// Length rejects an answer with fewer than least or more than most characters
// (Unicode code points). A most of 0 sets no upper limit.
func Length(least, most int) Guardrail {
	return New("length", func(_ context.Context, output string) error {
		switch n := utf8.RuneCountInString(output); {
		case most != 0 && most < least:
			return fmt.Errorf("no answer can have from %d to %d characters", least, most)
		case n < least:
			return Reject(fmt.Sprintf("the answer has %d characters, and must have at least %d", n, least))
		case most != 0 && n > most:
			return Reject(fmt.Sprintf("the answer has %d characters, and may have at most %d", n, most))
		}
		return nil
	})
}

// Pattern rejects an answer in which pattern finds no match.
func Pattern(pattern *regexp.Regexp) Guardrail {
	return New("pattern", func(_ context.Context, output string) error {
		if !pattern.MatchString(output) {
			return Reject("the answer must match the regular expression " + pattern.String())
		}
		return nil
	})
}

// JSONSchema rejects an answer that is not JSON that fits the schema. The
// schema's references may lead only within it.
func JSONSchema(doc []byte) (Guardrail, error) {
	validator, err := schema.Compile(doc)
	if err != nil {
		return nil, fmt.Errorf("guardrail.JSONSchema: %w", err)
	}
	return New("json_schema", func(_ context.Context, output string) error {
		if err := validator.Validate(output); err != nil {
			return Reject(err.Error())
		}
		return nil
	}), nil
}
