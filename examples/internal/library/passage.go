package library

import (
	"strings"
	"unicode/utf8"
)

const maxPassageBytes = 800

// split cuts a file into paragraphs of a bounded size. A Markdown heading stays
// with the paragraph under it, since alone it answers nothing.
func split(file, text string) []Hit {
	var passages []Hit
	for line := 1; text != ""; {
		piece := text[:passageEnd(text)]
		if body := strings.TrimSpace(piece); body != "" {
			blank, _, _ := strings.Cut(piece, body)
			passages = append(passages, Hit{File: file, Line: line + strings.Count(blank, "\n"), Text: body})
		}
		line += strings.Count(piece, "\n")
		text = text[len(piece):]
	}
	return passages
}

// passageEnd returns the length of the first passage of text.
func passageEnd(text string) int {
	window := text[:min(len(text), maxPassageBytes)]
	end, hasBody := 0, false
	for line := range strings.Lines(window) {
		end += len(line)
		if strings.TrimSpace(line) != "" {
			hasBody = hasBody || !strings.HasPrefix(line, "#")
		} else if hasBody && strings.HasSuffix(line, "\n") {
			return end
		}
	}
	if end == len(text) {
		return end
	}
	for _, gap := range []byte{'\n', ' '} {
		if at := strings.LastIndexByte(window, gap); at > maxPassageBytes/2 {
			return at + 1
		}
	}
	for end > maxPassageBytes-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
