package live

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v3/sentences"
)

// longest is the length in bytes at which a sentence is cut, so that speech need not wait for its end.
const longest = 400

// splitter cuts text into sentences as it comes, by Unicode's rules. Together they are the text.
type splitter struct{ open string }

// add returns the sentences that text completes. One is only known to have ended once the
// next begins: "3." may go on as "3.14".
func (s *splitter) add(text string) (whole []string) {
	for text != "" {
		n := min(len(text), longest)
		s.open, text = s.open+text[:n], text[n:]
		for end := s.end(); end > 0; end = s.end() {
			whole, s.open = append(whole, s.open[:end]), s.open[end:]
		}
	}
	return whole
}

// end returns where the first sentence of what is open ends, or 0.
func (s *splitter) end() int {
	found := sentences.FromString(s.open)
	if found.Next() && found.End() <= longest && found.End() < len(s.open) && utf8.FullRuneInString(s.open[found.End():]) {
		return found.End()
	}
	if len(s.open) <= longest+utf8.UTFMax {
		return 0
	}
	if space := strings.LastIndexFunc(s.open[:longest], unicode.IsSpace); space > 0 {
		return space
	}
	end := longest
	for end > longest-utf8.UTFMax && !utf8.RuneStart(s.open[end]) {
		end--
	}
	return end
}

// rest returns what is open as the last sentence, if there is any.
func (s *splitter) rest() (last []string) {
	if s.open != "" {
		last, s.open = []string{s.open}, ""
	}
	return last
}
