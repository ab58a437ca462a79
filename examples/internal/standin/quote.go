package standin

import (
	"regexp"
	"strings"
)

// quote is a passage and its file:line. Between agents it travels as text:
//
//	[tea.md:3]
//	> Oolong is sold by weight.
type quote struct{ source, text string }

type quotes []quote

var quotePattern = regexp.MustCompile(`(?m)^\[(.+:\d+)\]((?:\n> .*)+)`)

// quotesIn reads back what [quotes.String] wrote.
func quotesIn(text string) quotes {
	var found quotes
	for _, match := range quotePattern.FindAllStringSubmatch(text, -1) {
		found = append(found, quote{match[1], strings.ReplaceAll(match[2], "\n> ", "\n")[1:]})
	}
	return found
}

func (qs quotes) String() string {
	blocks := make([]string, len(qs))
	for i, q := range qs {
		blocks[i] = "[" + q.source + "]" + strings.ReplaceAll("\n"+q.text, "\n", "\n> ")
	}
	return strings.Join(blocks, "\n\n")
}

// text returns the passages without their sources.
func (qs quotes) text() string {
	texts := make([]string, len(qs))
	for i, q := range qs {
		texts[i] = q.text
	}
	return strings.Join(texts, "\n")
}
