package standin

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// longest bounds a text or a list, whatever is asked for.
const longest = 1 << 16

// textRules are those of a node's guardrails, or of a string's schema.
type textRules struct {
	least, most int // in characters; most is 0 for no limit
	patterns    []string
}

func (r *textRules) add(fields object) {
	for key, value := range fields {
		n, _ := number(value)
		switch key {
		case "minLength":
			r.least = max(r.least, int(min(n, longest)))
		case "maxLength":
			r.most = int(min(n, longest))
		case "pattern":
			r.patterns = append(r.patterns, as[string](value))
		}
	}
}

// fit returns a text that keeps the rules, as near to wish as it can.
func (r textRules) fit(wish string) string {
	if text := r.resize(wish); r.kept(text) {
		return text
	}
	for _, repeats := range []int{1, 0, 2, 3, 4, 6, 8, 16, r.least, r.least / 2} {
		matches := make([]string, len(r.patterns))
		for i, pattern := range r.patterns {
			if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil {
				matches[i] = match(tree, repeats)
			}
		}
		found := strings.Join(matches, " ")
		for _, text := range []string{r.resize(found + " " + wish), r.resize(wish + " " + found), found} {
			if r.kept(text) {
				return text
			}
		}
	}
	return wish
}

func (r textRules) resize(text string) string {
	runes := []rune(text)
	if r.most > 0 && len(runes) > r.most {
		return string(runes[:r.most])
	}
	return text + strings.Repeat(".", max(0, r.least-len(runes)))
}

func (r textRules) kept(text string) bool {
	for _, pattern := range r.patterns {
		if ok, _ := regexp.MatchString(pattern, text); !ok {
			return false
		}
	}
	length := utf8.RuneCountInString(text)
	return length >= r.least && (r.most == 0 || length <= r.most)
}

// match returns a text that re matches, repeating so often what it may.
func match(re *syntax.Regexp, repeats int) string {
	repeat := func(least, most int) string {
		one, n := match(re.Sub[0], repeats), max(least, repeats)
		if most >= 0 {
			n = min(n, most)
		}
		return strings.Repeat(one, min(n, longest/max(1, len(one))))
	}
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return member(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCapture, syntax.OpAlternate:
		return match(re.Sub[0], repeats)
	case syntax.OpStar:
		return repeat(0, -1)
	case syntax.OpPlus:
		return repeat(1, -1)
	case syntax.OpQuest:
		return repeat(0, 1)
	case syntax.OpRepeat:
		return repeat(re.Min, re.Max)
	}
	var text strings.Builder
	for _, part := range re.Sub {
		text.WriteString(match(part, repeats))
	}
	return text.String()
}

// member returns a character in one of the ranges, a readable one if it can.
func member(ranges []rune) string {
	for _, r := range "aA1 -" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				return string(r)
			}
		}
	}
	return string(ranges[:min(1, len(ranges))])
}
