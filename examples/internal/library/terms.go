package library

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// fillers would let any English question match any English text. In other
// languages such words are left to the ranking, which gives them little weight.
var fillers = strings.Fields(`a about an and are as at be by can could did do does for from has have how i if in
	is it its many me much my of on or our s should so t that the their there this to was we were what when where
	which who why will with would you your`)

// Missing returns the words of query that a search would not find in text.
func Missing(query, text string) []string {
	present := countTerms(text)
	var missing []string
	for _, word := range words(query) {
		terms := termsOf(word)
		found := slices.ContainsFunc(terms, func(term string) bool { return present[term] > 0 })
		if len(terms) > 0 && !found && !slices.Contains(missing, word) {
			missing = append(missing, word)
		}
	}
	return missing
}

// countTerms counts the terms under which text can be found.
func countTerms(text string) map[string]int {
	counts := map[string]int{}
	for _, word := range words(text) {
		for _, term := range termsOf(word) {
			counts[term]++
		}
		for _, r := range word {
			if unicode.Is(unicode.Han, r) { // may be a word by itself
				counts[string(r)]++
			}
		}
	}
	return counts
}

// words splits text at all but letters and digits, and where a script that is
// written without spaces begins or ends.
func words(text string) []string {
	var spaced strings.Builder
	inside := false
	for _, r := range norm.NFKC.String(text) {
		if !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
			r = ' '
		}
		if unspaced(r) != inside {
			inside = !inside
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
	}
	return strings.Fields(spaced.String())
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// termsOf returns what a word is looked up by: its stem or, where no spaces
// show the words, each pair of neighbouring characters.
func termsOf(word string) []string {
	if runes := []rune(word); len(runes) > 1 && unspaced(runes[0]) {
		pairs := make([]string, len(runes)-1)
		for i := range pairs {
			pairs[i] = string(runes[i : i+2])
		}
		return pairs
	}
	if word = fold(word); word == "" || slices.Contains(fillers, word) {
		return nil
	}
	return []string{stem(word)}
}

// fold removes case and accents.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' {
			return -1
		}
		return r
	}, norm.NFD.String(cases.Fold().String(word)))
}

// stem is crude, but enough for "prices" to find "priced" and "pricing".
func stem(word string) string {
	for _, ending := range []string{"s", "ing", "ed", "e", "y", "i"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) >= 3 && !strings.HasSuffix(word, "ss") {
			word = rest
		}
	}
	return word
}
