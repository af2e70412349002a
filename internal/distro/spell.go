package distro

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/redact"
)

var notInVariable = regexp.MustCompile(`\W+`)

// Speller writes values as a cluster file has them, with a variable in the place of each secret.
type Speller struct {
	redactor  redact.Redactor
	variables []config.Variable
}

// NewSpeller returns a speller that has made no variable yet.
func NewSpeller() *Speller { return &Speller{redactor: redact.New(&config.Cluster{})} }

// Used returns the variables that it has made.
func (s *Speller) Used() []config.Variable { return s.variables }

// HoldsSecret reports whether any part of a setting's value may be secret.
func (s *Speller) HoldsSecret(name string, value any) bool {
	trial := Speller{redactor: s.redactor}
	trial.value(name, value)
	return len(trial.variables) > 0
}

// Document returns a copy of a document as a file has it.
func (s *Speller) Document(name string, doc config.Document) config.Document {
	if len(doc) == 0 {
		return doc
	}
	spelt := config.Document{}
	for _, key := range slices.Sorted(maps.Keys(doc)) {
		entry, named := doc["name"].(string)
		text, isText := doc[key].(string)
		switch {
		case !named || key != "value" || !isText:
			spelt[key] = s.value(name+"."+key, doc[key])
		case strings.Contains(name, ".extraEnvs"):
			spelt[key] = s.spell(name+"."+entry, text, s.redactor.IsSecretVariable(entry, text))
		default:
			spelt[key] = s.value(name+"."+entry, text)
		}
	}
	return spelt
}

func (s *Speller) value(name string, value any) any {
	switch value := value.(type) {
	case config.Document:
		return s.Document(name, value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = s.value(name, item)
		}
		return list
	case string:
		return s.spell(name, value, s.redactor.IsSecret(name, value))
	case float64:
		if text := document.Show(value); s.redactor.IsSecret(name, text) {
			return s.spell(name, text, true)
		}
	}
	return value
}

// spell returns a setting's text with its dollar signs doubled or, for a secret, a variable. Equal secrets of one name share a variable.
func (s *Speller) spell(setting, text string, secret bool) string {
	if !secret {
		return strings.ReplaceAll(text, "$", "$$")
	}
	last := strings.TrimLeft(setting[strings.LastIndexByte(setting, '.')+1:], "-")
	first := "SECRET_" + strings.ToUpper(notInVariable.ReplaceAllString(last, "_"))
	for name, n := first, 2; ; name, n = fmt.Sprint(first, "_", n), n+1 {
		i := slices.IndexFunc(s.variables, func(v config.Variable) bool { return v.Name == name })
		if i < 0 {
			s.variables = append(s.variables, config.Variable{Name: name, Source: setting, Value: text})
		}
		if i < 0 || s.variables[i].Value == text {
			return "${" + name + "}"
		}
	}
}

// ShellWord quotes a flag's value for installFlags, if it needs that. A variable may hold spaces.
func ShellWord(text string) string {
	if strings.ContainsAny(text, ` '"\`) || strings.Contains(text, "${") {
		return shellescape.Quote(text)
	}
	return text
}
