// Package wording quotes text and suggests corrections in messages about a cluster file.
package wording

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/xrash/smetrics"
)

const (
	// nameRule describes a valid name or value of a label.
	NameRule = "letters, digits, '-', '_' and '.', with a letter or digit at each end"
	// curlyQuotes are the quotes that word processors put in place of straight ones.
	CurlyQuotes = "“”„‘’"
)

// quoteKey quotes a key for a message. A slip of punctuation turns a whole
// NAME=secret into a key, so what follows the name is left out.
func QuoteKey(key string) string {
	if i := strings.IndexAny(key, "=: "); i >= 0 {
		key = key[:i+1] + "..."
	}
	return Quote(key)
}

func Quote(text string) string {
	const longest = 320
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strconv.Quote(text)
}

// suggest names the choice that a word most likely stands for, or else the first few.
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

func Closest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	best, least := "", min(len(word)/2, 2)+1
	for _, choice := range choices {
		if distance := smetrics.WagnerFischer(word, strings.ToLower(choice), 1, 1, 1); distance < least {
			best, least = choice, distance
		}
	}
	return best
}
