package loader

import (
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// variable matches $$, $NAME, ${NAME}, forms such as ${NAME:-word}, and a ${ that starts none of these.
var variable = regexp.MustCompile(`\$(?:\$|(\w+)|\{(\w+)(?:(:?[-=+])((?:\$\{\w+\}|[^}])*))?\}|\{)`)

// expand replaces the variables in one value, and reports whether all were set. It runs after parsing, so that a
// variable's content can't change the file's structure.
func (d *decoder) expand(pos config.Position, text string) (string, bool) {
	if d.verbatim || !strings.Contains(text, "$") {
		return text, true
	}
	ok := true
	text = variable.ReplaceAllStringFunc(text, func(match string) string {
		value, found := d.substitute(pos, variable.FindStringSubmatch(match))
		if d.substituted += len(value); d.substituted > yamlfile.MaxSize {
			d.haltf(pos, "variables add more than %d MiB to the file", yamlfile.MaxSize>>20)
			value, found = "", false
		}
		ok = ok && found
		return value
	})
	return text, ok
}

func (d *decoder) substitute(pos config.Position, match []string) (string, bool) {
	name, operator, word := match[1]+match[2], match[3], match[4]
	value, isSet := d.environ[name]
	if strings.HasPrefix(operator, ":") && value == "" {
		isSet = false
	}
	switch alternative := strings.HasSuffix(operator, "+"); {
	case match[0] == "$$":
		return "$", true
	case name == "":
		d.errorf(pos, "${ does not start a valid variable here; write ${NAME} or ${NAME:-default}, or $$ for a dollar sign")
		return "", false
	case operator != "" && isSet == alternative:
		return d.expand(pos, word)
	case alternative:
		return "", true
	case !isSet:
		d.errorf(pos, "variable %s is not set; set it, or write ${%[1]s:-value} for a default, ${%[1]s:-} to allow it to be empty, or $$ for a dollar sign", name)
	}
	d.values[value] = true
	return value, isSet
}
