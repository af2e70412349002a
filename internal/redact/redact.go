// Package redact takes secrets out of text from hosts, such as logs and settings.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
)

const (
	hidden = "(hidden)"
	// shortValue is the length below which a value is hidden only as a whole word. Otherwise "1" would ruin every number.
	shortValue = 4
	// secretName matches the end of the name of a field or flag that holds a secret. It leaves out names of files, such as --token-file.
	secretName = `(?:password|passwd|pass|secret|token|credentials?|authorization|auth|(?:api|access|secret|private|certificate)[_-]?key|key-data)`
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// secretShapes returns patterns for what looks like a secret. The first group of a match stays, and the rest is hidden.
func secretShapes() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`),
		regexp.MustCompile(`(?s)()^.*-----END [A-Z ]*PRIVATE KEY-----`), // A log can begin inside a key.
		regexp.MustCompile(`(\b)[a-z0-9]{6}\.[a-z0-9]{16}\b`),           // a bootstrap token
		regexp.MustCompile(`()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),         // a JSON Web Token
		regexp.MustCompile(`()(?:LS0tLS1CRUdJTi|H4sI)[\w+/=]{16,}`),     // PEM or gzip in base64
		regexp.MustCompile(`(://)[^/\s]+@`),                             // a login in a URL
		regexp.MustCompile(`(?i)(\b(?:Bearer|Basic) )[\w+/=.~-]{8,}`),
		regexp.MustCompile(`(?i)(` + secretName + `\\?["']?(?:=|: *)|--[\w.-]*` + secretName + ` +)(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\S+)`),
		regexp.MustCompile(`(?m)(^[ -]*value: ).*`), // a pod's environment
	}
}

// Redactor hides what looks like a key, token or password, and the values that a cluster file may hold secrets in.
type Redactor struct {
	// values is no regexp, because that slows down with each value, and each host may have its own.
	values *strings.Replacer
	// words matches the short values. It is nil if the file has none.
	words  *regexp.Regexp
	shapes []*regexp.Regexp
}

// New returns a redactor for the values that came from variables, and for those of the hosts' environment.
func New(cluster *config.Cluster) Redactor {
	values := slices.Collect(maps.Keys(cluster.Substituted))
	for _, host := range cluster.Hosts {
		values = slices.AppendSeq(values, maps.Values(host.Environment))
	}
	var forms, words []string
	for _, value := range values {
		if value = strings.ToValidUTF8(strings.TrimSpace(value), ""); len(value) >= shortValue {
			quoted := strconv.Quote(value)
			for _, form := range append(strings.Split(value, "\n"), value, quoted[1:len(quoted)-1], url.QueryEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value))) {
				if form = strings.TrimSpace(form); len(form) >= shortValue {
					forms = append(forms, form)
				}
			}
		} else if value != "" {
			words = append(words, regexp.QuoteMeta(value))
		}
	}
	var pairs []string
	for _, form := range longestFirst(forms) {
		pairs = append(pairs, form, hidden)
	}
	r := Redactor{values: strings.NewReplacer(pairs...), shapes: secretShapes()}
	if len(words) > 0 {
		r.words = regexp.MustCompile(`\b(?:` + strings.Join(longestFirst(words), "|") + `)\b`)
	}
	return r
}

// longestFirst sorts values, so that one that starts with another is hidden whole.
func longestFirst(values []string) []string {
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(values)
}

// Text returns a text without its secrets.
func (r Redactor) Text(text string) string {
	if text = r.values.Replace(text); r.words != nil {
		text = r.words.ReplaceAllLiteralString(text, hidden)
	}
	for _, shape := range r.shapes {
		text = shape.ReplaceAllString(text, "${1}"+hidden)
	}
	return text
}

// JSON works on each string of a JSON document, which so stays valid.
func (r Redactor) JSON(document string) string {
	return jsonString.ReplaceAllStringFunc(document, func(literal string) string {
		var text string
		_ = json.Unmarshal([]byte(literal), &text) // A string that can't be read is left out.
		clean, _ := json.Marshal(r.Text(text))     // Any string can be written.
		return string(clean)
	})
}
