package remote

import (
	"path"
	"strings"
)

// patterns is an OpenSSH pattern list. * and ? are wildcards. If a pattern that starts with ! matches, the list
// does not match.
type patterns []pattern

type pattern struct {
	text          string
	negated, wild bool
}

func parsePatterns(words []string) patterns {
	list := make(patterns, len(words))
	for i, word := range words {
		text, negated := strings.CutPrefix(strings.ToLower(word), "!")
		wild := strings.ContainsAny(text, "*?")
		if wild {
			// Keeps path.Match from reading [host]:port as a character class.
			text = strings.NewReplacer(`[`, `\[`, `\`, `\\`).Replace(text)
		}
		list[i] = pattern{text, negated, wild}
	}
	return list
}

// match reports whether the list matches a name, which must be in lower case.
func (ps patterns) match(name string) bool {
	found := false
	for _, p := range ps {
		matched := p.text == name
		if p.wild {
			matched, _ = path.Match(p.text, name)
		}
		if matched && p.negated {
			return false
		}
		found = found || matched
	}
	return found
}
