package config

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/xrash/smetrics"
)

// printable keeps a message on one line and the terminal out of the file's reach.
func printable(message string) string {
	if len(message) > maxMessage {
		message = message[:maxMessage] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, message)
}

// quoteKey quotes a key for a message. A slip of punctuation turns a whole
// NAME=secret into a key, so what follows the name is left out.
func quoteKey(key string) string {
	if i := strings.IndexAny(key, "=: "); i >= 0 {
		key = key[:i+1] + "..."
	}
	return quote(key)
}

func quote(text string) string {
	const longest = 320
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strconv.Quote(text)
}

// suggest names the choice that a word most likely stands for, or else the first few.
func suggest(word string, choices []string) string {
	if choice := closest(word, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	const most = 12
	if len(choices) > most {
		choices = append(choices[:most:most], "...")
	}
	return "use one of " + strings.Join(choices, ", ")
}

func closest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	best, least := "", min(len(word)/2, 2)+1
	for _, choice := range choices {
		if distance := smetrics.WagnerFischer(word, strings.ToLower(choice), 1, 1, 1); distance < least {
			best, least = choice, distance
		}
	}
	return best
}
