package plan

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nodectl/nodectl/config"
)

const (
	// MaxDiffed is the size of the largest text that the plan shows a diff of.
	MaxDiffed   = 64 << 10
	diffContext = 2
)

// credential matches the usual names of secrets, a Helm chart's values, and a URL with a login.
var credential = regexp.MustCompile(`(?i)(passw(or)?d|authpass|secret|token|datasource|_key)("|=|:|$)|"values":"|://[^/\s]*@`)

// Setting is one of a host's settings that differs from the file.
type Setting struct {
	Name string
	// Old and New are empty where the setting is not set, or has no value to show. Text of several lines is shown as a diff.
	Old, New string
	// Secret hides both values.
	Secret bool
	// AfterUpgrade is set where an upgrade doesn't apply the setting, so that a restart must follow it.
	AfterUpgrade bool
}

// SettingNames returns the settings' names.
func SettingNames(settings []Setting) (names []string) {
	for _, setting := range settings {
		names = append(names, setting.Name)
	}
	return names
}

// LooksSecret reports whether a setting's name or value suggests that it holds a credential.
func LooksSecret(text string) bool { return credential.MatchString(text) }

// Describe returns the setting with its values, on one line.
// It hides the old value along with a new one that came from a variable, since both may be secrets.
func (s Setting) Describe(cluster *config.Cluster) string {
	switch {
	case s.Old == "" && s.New == "":
		return s.Name
	case s.hidden(cluster) || LooksSecret(s.Name) || LooksSecret(s.Old) || LooksSecret(s.New):
		return s.Name + ": (hidden)"
	}
	return s.Name + ": " + cmp.Or(s.Old, "(not set)") + " -> " + cmp.Or(s.New, "(not set)")
}

func (s Setting) hidden(cluster *config.Cluster) bool {
	return s.Secret || cluster.Masks(s.Old) || cluster.Masks(s.New)
}

func (s Setting) line(h *Host) Line {
	if strings.Contains(s.Old+s.New, "\n") && !s.hidden(h.cluster) {
		return Line{Op: Update, Text: s.Name, Diff: Diff(s.Old, s.New)}
	}
	return line(Update, "%s", s.Describe(h.cluster))
}

// CanDiff reports whether a content is text, and small enough to show.
func CanDiff(text string) bool {
	return len(text) <= MaxDiffed && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

// Diff returns the lines of a unified diff, each of which starts with "+", "-", " " or "@@".
// It is empty where either side is large or is not text. The caller must leave out secrets.
func Diff(before, after string) []string {
	if !CanDiff(before) || !CanDiff(after) {
		return nil
	}
	text, _ := udiff.ToUnified("", "", before, udiff.Lines(before, after), diffContext) // The edits are made from this very text.
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	return filter(lines[min(2, len(lines)):], func(l string) bool { return !strings.HasPrefix(l, `\`) })
}
