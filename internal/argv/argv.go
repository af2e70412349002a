// Package argv parses a command line into flags, so that quoting and order never count as a difference.
package argv

import (
	"slices"
	"strings"
)

// Flags holds one item for each flag: --name=value, or --name alone.
type Flags []string

// Parse joins each flag with its value, if that follows as a separate word. Words that belong to no flag are kept
// unchanged.
func Parse(words []string) Flags {
	flags := make(Flags, 0, len(words))
	for _, word := range words {
		last := len(flags) - 1
		if last >= 0 && takes(flags[last], word) {
			flags[last] += "=" + word
			continue
		}
		flags = append(flags, word)
	}
	return flags
}

// KubeletExtraArgs is the only flag whose value looks like a flag itself.
const KubeletExtraArgs = "--kubelet-extra-args"

func takes(flag, word string) bool {
	return flag == KubeletExtraArgs || isFlag(flag) && !strings.Contains(flag, "=") && !isFlag(word)
}

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

// Cut splits a flag into its name and value. A flag with no value is true.
func Cut(flag string) (name, value string) {
	name, value, found := strings.Cut(flag, "=")
	if !found {
		value = "true"
	}
	return name, value
}

// Values returns the value of each use of a flag, in order.
func (f Flags) Values(name string) []string {
	var values []string
	for _, flag := range f {
		if n, value := Cut(flag); n == name {
			values = append(values, value)
		}
	}
	return values
}

// Value returns the value of the last use of a flag, or "" where there is none.
func (f Flags) Value(name string) string {
	values := f.Values(name)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// Without returns a copy without the named flags.
func (f Flags) Without(names ...string) Flags {
	return slices.DeleteFunc(slices.Clone(f), func(flag string) bool {
		name, _ := Cut(flag)
		return slices.Contains(names, name)
	})
}

// With returns a copy that has the flag once: at its first position, or else at the end.
func (f Flags) With(name, value string) Flags {
	at := slices.IndexFunc(f, func(flag string) bool {
		n, _ := Cut(flag)
		return n == name
	})
	rest := f.Without(name)
	if at < 0 {
		at = len(rest)
	}
	return slices.Insert(rest, at, name+"="+value)
}
