// Package wording quotes text and suggests corrections in messages about a cluster file.
package wording

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	// NameRule describes a valid name or value of a label.
	NameRule = "letters, digits, '-', '_' and '.', with a letter or digit at each end"
	// CurlyQuotes are the quotes that word processors put in place of straight ones.
	CurlyQuotes = "“”„‘’"
)

// QuoteKey quotes a key for a message, up to its first separator. A typing mistake can turn a whole NAME=secret
// into a key, so the rest is left out.
func QuoteKey(key string) string {
	if i := strings.IndexAny(key, "=: "); i >= 0 {
		key = key[:i+1] + "..."
	}
	return Quote(key)
}

// Quote quotes text for a message, and shortens it if it is long.
func Quote(text string) string {
	const longest = 320
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strconv.Quote(text)
}

// Suggest names the choice that a word is a misspelling of, or else lists the first choices.
func Suggest(word string, choices []string) string {
	if choice := Closest(word, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	const most = 12
	if len(choices) > most {
		choices = append(choices[:most:most], "...")
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Closest returns the choice that a word is a misspelling of, or "". It ignores case, - and _,
// and allows one typing mistake. With two mistakes, different words match, such as host and port.
func Closest(word string, choices []string) string {
	normal := func(text string) string {
		return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(text, "-", ""), "_", ""))
	}
	word, closest := normal(word), ""
	for _, choice := range choices {
		if word == normal(choice) {
			return choice
		}
		if closest == "" && oneTypoApart(word, normal(choice)) {
			closest = choice
		}
	}
	return closest
}

// oneTypoApart reports whether two words differ by one letter, or by two letters that are swapped.
// A different first letter, or a word of one or two letters, is taken for another word.
func oneTypoApart(a, b string) bool {
	if min(len(a), len(b)) < 3 || a[0] != b[0] {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
