package recall

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
)

var (
	word      = regexp.MustCompile(`[\p{L}\p{M}\p{N}]+`)
	camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
)

const longestTerm = 40

// terms reduces text to what is searched: the stems of its words, with identifiers taken apart. Scripts that write no
// spaces give pairs of characters.
func terms(text string) (all []string) {
	for _, w := range word.FindAllString(strings.ToLower(camelHump.ReplaceAllString(text, "$1 $2")), -1) {
		switch runes := []rune(w); {
		case strings.ContainsFunc(w, unspaced):
			for i := range max(1, len(runes)-1) {
				all = append(all, string(runes[i:min(i+2, len(runes))]))
			}
		case len(runes) > 1 && len(w) <= longestTerm && !english.IsStopWord(w):
			all = append(all, english.Stem(w, false))
		}
	}
	return all
}

func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// weigh returns the part of BM25 that belongs to a document. The usual length is fixed, so that a weight never has to
// be worked out again.
func weigh(text string) map[string]float64 {
	const k1, b, usualLength = 1.2, 0.75, 80.0
	all, weights := terms(text), map[string]float64{}
	for _, term := range all {
		weights[term]++
	}
	for term, n := range weights {
		weights[term] = n * (k1 + 1) / (n + k1*(1-b+b*float64(len(all))/usualLength))
	}
	return weights
}

// Likeness returns the share of their terms that two short texts have in common, from 0 to 1.
func Likeness(a, b string) float64 {
	ours, theirs := weigh(a), weigh(b)
	shared := 0
	for term := range ours {
		if theirs[term] > 0 {
			shared++
		}
	}
	return 2 * float64(shared) / float64(max(1, len(ours)+len(theirs)))
}
