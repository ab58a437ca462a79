package workflow

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
)

// form returns what the work gives each time that it is done.
func (b *builder) form(g *graph, w *workSpec, name string) form {
	s, structured := b.outputSchema(w)
	switch {
	case w.Workflow != nil:
		return b.innerWorkflow(g, w.Workflow, name).gives
	case w.Node != "":
		s = b.host.Nodes[w.Node].schema
		structured = s != nil
	}
	if !structured {
		return form{}
	}
	doc, err := s.JSON()
	if err != nil {
		return form{schema: anyJSON}
	}
	return form{schema: doc}
}

// outputSchema returns the schema that the work states. It may be nil if that is faulty.
func (b *builder) outputSchema(w *workSpec) (_ *agent.Schema, structured bool) {
	ways := keys{"structuredOutputType": &w.StructuredOutputType, "structuredOutputSchema": &w.StructuredOutputSchema}
	if w.OutputMode != "Structured" {
		ways["structuredOutputMode"] = &w.StructuredOutputMode
		stated := b.stated(ways)
		if len(stated) > 0 && (w.OutputMode == "Text" || !b.Has(&w.OutputMode)) {
			b.Failf(b.Where(ways[stated[0]]), "%s needs outputMode: Structured", stated[0])
		}
		return nil, len(stated) > 0
	}
	var s *agent.Schema
	at := b.Where(&w.StructuredOutputSchema)
	switch {
	case !b.exactlyOne(b.Where(&w.OutputMode), "a structured output", ways):
	case w.StructuredOutputSchema != nil:
		s = b.parseSchema(w.StructuredOutputSchema)
	case b.Has(&w.StructuredOutputType):
		// A name may be qualified, as in "MyApp.Answer, MyApp".
		bare, _, _ := strings.Cut(w.StructuredOutputType, ",")
		at, s = b.Where(&w.StructuredOutputType), cmp.Or(b.host.Types[w.StructuredOutputType], b.host.Types[strings.TrimSpace(bare)])
		if s == nil {
			b.Failf(at, "%w %q%s", ErrNoType, w.StructuredOutputType, b.choices(w.StructuredOutputType, slices.Sorted(maps.Keys(b.host.Types))))
		}
	}
	if _, err := s.JSON(); s != nil && err != nil {
		b.Failf(at, "%s", oneLine(err))
	}
	return s, true
}

func (b *builder) parseSchema(doc json.RawMessage) *agent.Schema {
	if b.schemas[string(doc)] == nil {
		b.schemas[string(doc)] = agent.ParseSchema(doc)
	}
	return b.schemas[string(doc)]
}

// guardrailsOf begins with one against an empty answer, which later nodes could only mistake.
func (b *builder) guardrailsOf(w *workSpec) []guardrail.Guardrail {
	all := []guardrail.Guardrail{guardrail.NotEmpty()}
	for i := range w.Guardrails {
		spec := &w.Guardrails[i]
		before := len(all)
		if b.Has(&spec.Name) {
			found, _ := b.find("guardrail", b.guardrails, &spec.Name)
			all = append(all, found)
		}
		if b.Has(&spec.MinLength) || b.Has(&spec.MaxLength) {
			if all = append(all, guardrail.Length(spec.MinLength, spec.MaxLength)); spec.MaxLength > 0 && spec.MinLength > spec.MaxLength {
				b.Failf(b.Where(&spec.MinLength), "minLength is above maxLength")
			}
		}
		if b.Spend(b.Where(spec), 1+len(spec.Pattern)) && b.Has(&spec.Pattern) {
			pattern, err := regexp.Compile(spec.Pattern)
			if all = append(all, guardrail.Pattern(pattern)); err != nil {
				b.Failf(b.Where(&spec.Pattern), "%w", err)
			}
		}
		if len(all) == before {
			b.failUnlessFailed(b.Where(spec), "a guardrail needs one of: maxLength, minLength, name, pattern")
		}
	}
	return all
}
