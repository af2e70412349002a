package redact

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// secretSetting matches the names of settings that hold secrets, besides those that [secretShapes] finds. A Helm chart's values may hold anything.
	secretSetting = regexp.MustCompile(`(?i)([-_]key|passphrase|pwd|datasource|dsn|\.values)$|header`)
	// secretAddress matches a login with no scheme before it, and a URL with a query.
	secretAddress = regexp.MustCompile(`\S:\S+@|://\S*\?`)
	// publicVariable matches the environment variables that are known to be no secrets by nature.
	publicVariable = regexp.MustCompile(`^((?i:\w+_proxy)|GO(GC|DEBUG|MAXPROCS|MEMLIMIT)|TZ|SSL_CERT_(FILE|DIR))$`)
)

// IsSecret reports whether a setting may hold a secret, by its name or by its value.
func (r Redactor) IsSecret(name, value string) bool {
	if _, err := strconv.ParseBool(value); err == nil || value == "" {
		return false
	}
	return secretSetting.MatchString(name) || secretAddress.MatchString(strings.ReplaceAll(value, "@sha256:", "")) ||
		slices.ContainsFunc(r.shapes, func(shape *regexp.Regexp) bool { return shape.MatchString(name + "=" + value) })
}

// IsSecretVariable reports whether an environment variable may hold a secret. Any may, unless it is known not to.
func (r Redactor) IsSecretVariable(name, value string) bool {
	return r.IsSecret(name, value) || value != "" && !publicVariable.MatchString(name)
}
