package loader

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// text returns a scalar as it is written, with its variables expanded.
func (d *decoder) text(n *yaml.Node) (string, bool) {
	if isNull(n) {
		return "", true
	}
	if n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0 && len(n.Content) == 2 {
		d.errorf(d.pos(n), `expected a single value, found a map; put text that contains ": " in quotes`)
		return "", false
	}
	if !d.is(n, yaml.ScalarNode, "a single value") {
		return "", false
	}
	if first, _ := utf8.DecodeRuneInString(n.Value); n.Style == 0 && first > unicode.MaxASCII && strings.ContainsRune(wording.CurlyQuotes, first) {
		d.errorf(d.pos(n), `this value starts with a curly quote; write straight ones (")`)
		return "", false
	}
	if !d.shared[n] {
		return d.expand(d.pos(n), n.Value)
	}
	type use struct{ text *yaml.Node }
	expanded := d.once(use{n}, func() *string {
		if text, ok := d.expand(d.pos(n), n.Value); ok {
			return &text
		}
		return nil
	})
	if expanded == nil {
		return "", false
	}
	return *expanded, true
}

func textSchema() *schema { return &schema{Type: orNull("string", "number", "boolean")} }

// scalar returns the shape of a single value, which parse converts from text.
func scalar[V any](s *schema, parse func(d *decoder, text string) (V, error)) shape[V] {
	return shape[V]{s, func(d *decoder, n *yaml.Node) (value V) {
		text, ok := d.text(n)
		if !ok {
			return value
		}
		value, err := parse(d, text)
		if err != nil {
			d.errorf(d.pos(n), "%v", err)
		}
		return value
	}}
}

// anyText returns the shape of any text, which may have several lines.
func anyText() shape[string] {
	return scalar(textSchema(), func(_ *decoder, text string) (string, error) { return text, nil })
}

var errControl = errors.New("this value contains a line break or another control character; remove it")

// checked returns the shape of one line of text, which check validates and may rewrite. Empty text, such as an
// optional variable gives, means no value.
func checked(check func(d *decoder, text string) (string, error)) shape[string] {
	return scalar(textSchema(), func(d *decoder, text string) (string, error) {
		switch {
		case text == "":
			return "", nil
		case strings.ContainsFunc(text, unicode.IsControl):
			return text, errControl
		}
		result, err := check(d, text)
		if err != nil {
			result = text // so that it isn't reported as missing too
		}
		return result, err
	})
}

func line() shape[string] {
	return checked(func(_ *decoder, text string) (string, error) { return text, nil })
}

// like returns the shape of text that matches a pattern. want describes the pattern in messages.
func like(pattern, want string) shape[string] {
	re := regexp.MustCompile(pattern)
	return checked(func(_ *decoder, text string) (string, error) {
		if !re.MatchString(text) {
			return "", fmt.Errorf("expected %s", want)
		}
		return text, nil
	})
}

func oneOf[V ~string](what string, choices ...V) shape[V] {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return scalar(anyOf(&schema{Enum: names}, matching(`^$|\$`)), func(_ *decoder, text string) (V, error) {
		if text != "" && !slices.Contains(names, text) {
			return V(text), fmt.Errorf("unknown %s %s; %s", what, wording.Quote(text), wording.Suggest(text, names))
		}
		return V(text), nil
	})
}

// parseBool reads true and false. It also accepts YAML 1.1's yes, no, on and off, as k0sctl and kubectl do.
func parseBool(text string) (value, ok bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

func boolean() shape[bool] {
	words := matching(`\$|^(true|True|TRUE|false|False|FALSE|[Yy](es)?|YES|[Nn]o?|NO|[Oo]n|ON|[Oo]ff|OFF)$`)
	return scalar(anyOf(&schema{Type: []string{"boolean"}}, words), func(_ *decoder, text string) (bool, error) {
		value, ok := parseBool(text)
		if !ok {
			return false, fmt.Errorf("expected true or false, found %s", wording.Quote(text))
		}
		return value, nil
	})
}

func integer(least, most int) shape[int] {
	s := anyOf(&schema{Type: []string{"integer"}, Minimum: &least, Maximum: &most}, matching(`\$|^\d+$`))
	return scalar(s, func(_ *decoder, text string) (int, error) {
		value, err := strconv.Atoi(text)
		if err != nil || value < least || value > most {
			return 0, fmt.Errorf("expected a whole number from %d to %d, found %s", least, most, wording.Quote(text))
		}
		return value, nil
	})
}

func duration() shape[time.Duration] {
	s := anyOf(matching(`\$|^0$|^([\d.]+(ns|us|µs|ms|s|m|h))+$`), &schema{Type: []string{"integer"}, Minimum: new(0), Maximum: new(0)})
	return scalar(s, func(_ *decoder, text string) (time.Duration, error) {
		value, err := time.ParseDuration(text)
		if err != nil || value < 0 {
			return 0, fmt.Errorf("expected a duration with its unit, such as 90s or 5m, found %s", wording.Quote(text))
		}
		return value, nil
	})
}

// setting is one entry of a map whose keys the user chooses.
type setting struct{ name, value string }

// settings returns the shape of such a map. check must not quote a value, which may be a secret.
func settings(check func(setting) (setting, error)) shape[map[string]string] {
	value := anyText()
	return shape[map[string]string]{&schema{Type: orNull("object"), AdditionalProperties: value.schema}, func(d *decoder, n *yaml.Node) map[string]string {
		if !d.is(n, yaml.MappingNode, "a map of NAME: value") {
			return nil
		}
		all := map[string]string{}
		for _, p := range d.pairs(n) {
			s, err := check(setting{p.key.Value, value.read(d, p.value)})
			if err != nil {
				d.errorf(d.pos(p.key), "%v", err)
			}
			all[s.name] = s.value
		}
		return all
	}}
}

// checkSetting checks the name against a pattern, and the value for control characters.
func checkSetting(s setting, name *regexp.Regexp, want string) error {
	switch {
	case !name.MatchString(s.name):
		return fmt.Errorf("%s is not %s", wording.QuoteKey(s.name), want)
	case strings.ContainsFunc(s.value, unicode.IsControl):
		return fmt.Errorf("%s: %w", s.name, errControl)
	}
	return nil
}

// orElse returns a shape that uses fallback in place of empty text, such as an optional variable gives.
func orElse(s shape[string], fallback string) shape[string] {
	return convert(s, func(_ *decoder, _ config.Position, text string) string { return cmp.Or(text, fallback) })
}
