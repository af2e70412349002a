package remote

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// hostSettings holds the settings for one host by lower-case keyword, in
// order. For most keywords the first one wins.
type hostSettings map[string][]setting

func (h hostSettings) first(keyword string) string {
	if all := h[keyword]; len(all) > 0 {
		return all[0].values[0]
	}
	return ""
}

func (h hostSettings) is(keyword string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(h.first(keyword)))
}

func (h hostSettings) hostName(alias string) string {
	return strings.ToLower(strings.ReplaceAll(cmp.Or(h.first("hostname"), alias), "%h", alias))
}

// lookup returns the settings that apply to a host, and those that might apply. The latter are under a criterion,
// such as Match exec, that only ssh can evaluate. The host's own options come first, as ssh's -o options do.
func (c *sshConfig) lookup(host config.SSH, alias, defaultLogin string) (found hostSettings, undecided []setting) {
	found, alias = hostSettings{}, strings.ToLower(alias)
	for keyword, text := range host.Options {
		values := configWords(text)
		if len(values) == 0 {
			values = []string{text}
		}
		found[strings.ToLower(keyword)] = []setting{{keyword: keyword, values: values, source: "ssh.options"}}
	}
	holds := func(cond condition) (holds, decided bool) {
		switch cond.criterion {
		case "all", "final":
			holds = true
		case "canonical":
		case "originalhost":
			holds = cond.patterns.match(alias)
		case "host":
			holds = cond.patterns.match(found.hostName(alias))
		case "user":
			holds = cond.patterns.match(strings.ToLower(cmp.Or(host.User, found.first("user"), defaultLogin)))
		case "localuser":
			holds = cond.patterns.match(strings.ToLower(c.localUser))
		default:
			return true, false
		}
		return holds != cond.negated, true
	}
blocks:
	for _, b := range c.blocks {
		certain := true
		for _, cond := range b.conditions {
			ok, decided := holds(cond)
			if !ok {
				continue blocks
			}
			certain = certain && decided
		}
		for _, s := range b.settings {
			if keyword := strings.ToLower(s.keyword); certain {
				found[keyword] = append(found[keyword], s)
			} else if found[keyword] == nil {
				undecided = append(undecided, s)
			}
		}
	}
	return found, undecided
}
