package distro

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/plan"
)

// KubeletUnit is the service of a kubelet that systemd runs directly.
const KubeletUnit = "kubelet.service"

// The kubelet's flags that nodectl reads or sets.
const (
	NodeLabels       = "--node-labels"
	RegisterTaints   = "--register-with-taints"
	HostnameOverride = "--hostname-override"
	NodeIP           = "--node-ip"
)

// Registration parses comma-separated lists of labels and of taints.
func Registration(labelLists, taintLists []string) map[config.Key]string {
	values := map[config.Key]string{}
	for _, label := range Items(labelLists) {
		name, value, _ := strings.Cut(label, "=")
		values[config.Key{Kind: config.Label, Name: strings.TrimSpace(name)}] = strings.TrimSpace(value)
	}
	for _, taint := range Items(taintLists) {
		rest, effect, _ := strings.Cut(taint, ":")
		name, value, _ := strings.Cut(rest, "=")
		values[config.Key{Kind: config.Taint, Name: name, Effect: effect}] = value
	}
	return values
}

// Items splits comma-separated lists into their items.
func Items(lists []string) []string {
	var all []string
	for _, list := range lists {
		for item := range strings.SplitSeq(list, ",") {
			if item = strings.TrimSpace(item); item != "" {
				all = append(all, item)
			}
		}
	}
	return all
}

// ListFlag returns a flag that lists the values of one kind, or nothing if there are none.
func ListFlag(name string, kind config.Kind, values map[config.Key]string) []string {
	var list []string
	for _, key := range slices.SortedFunc(maps.Keys(values), config.Key.Compare) {
		if key.Kind == kind {
			list = append(list, key.With(values[key]))
		}
	}
	if len(list) == 0 {
		return nil
	}
	return []string{name + "=" + strings.Join(list, ",")}
}

// ReplaceFlags removes the dropped flags, and adds or replaces the added ones. Every other word stays as it is.
func ReplaceFlags(words, dropped, added []string) []string {
	dropped = slices.Concat(dropped, FlagNames(added))
	var kept []string
	for i := 0; i < len(words); i++ {
		switch name, _ := argv.Cut(words[i]); {
		case !slices.Contains(dropped, name):
			kept = append(kept, words[i])
		case i+1 < len(words) && !strings.HasPrefix(words[i+1], "$") && len(argv.Parse(words[i:i+2])) == 1:
			i++ // The next word was its value.
		}
	}
	return append(kept, added...)
}

// FlagNames returns the flags' names, sorted and without repeats.
func FlagNames(flags []string) []string {
	names := make([]string, len(flags))
	for i, flag := range flags {
		names[i], _ = argv.Cut(flag)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// DifferingFlags names the wanted flags that the host lacks or has with another value. It ignores the host's other flags.
func DifferingFlags(have, want argv.Flags) []string {
	return slices.DeleteFunc(FlagNames(want), func(name string) bool {
		return slices.Equal(normalised(have.Values(name)), normalised(want.Values(name)))
	})
}

// FlagSettings returns the old and new values of the flags with these names.
func FlagSettings(prefix string, names []string, have, want argv.Flags) []plan.Setting {
	var settings []plan.Setting
	for _, name := range names {
		settings = append(settings, plan.Setting{Name: prefix + name, Old: strings.Join(have.Values(name), ","), New: strings.Join(want.Values(name), ",")})
	}
	return settings
}

// normalised returns a flag's values in a form that ignores their order, and how a boolean or a duration is spelt.
func normalised(values []string) []string {
	parts := Items(values)
	for i, part := range parts {
		if truth, err := strconv.ParseBool(part); err == nil {
			parts[i] = strconv.FormatBool(truth)
		} else if duration, err := time.ParseDuration(part); err == nil {
			parts[i] = duration.String()
		}
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// IsTrue reads a boolean flag's value.
func IsTrue(value string) bool {
	truth, _ := strconv.ParseBool(value)
	return truth
}

// KubeletFlags returns the file's own kubelet flags, plus the flags for the host's address and hostname.
func (b Base) KubeletFlags(own argv.Flags, address string) argv.Flags {
	if address != "" && own.Value(NodeIP) == "" {
		own = own.With(NodeIP, address)
	}
	if b.Hostname != "" {
		own = own.With(HostnameOverride, strings.ToLower(b.Hostname))
	}
	return own
}
