package loader

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
)

var optionPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// checkSSHOption checks an option for ssh -o, and writes true and false as yes and no.
func checkSSHOption(s setting) (setting, error) {
	switch strings.ToLower(s.value) {
	case "true":
		s.value = "yes"
	case "false":
		s.value = "no"
	}
	return s, checkSetting(s, optionPattern, "an ssh option's name; write Name: value")
}

// checkBuiltInOption checks an option for the built-in client, and gives it its usual spelling.
// It refuses what that client would ignore.
func checkBuiltInOption(s setting) (setting, error) {
	s, err := checkSSHOption(s)
	if err != nil {
		return s, err
	}
	supported := config.SSHOptions()
	i := slices.IndexFunc(supported, func(name string) bool { return strings.EqualFold(name, s.name) })
	if i < 0 {
		return s, fmt.Errorf("the ssh transport does not support the option %s; remove it, or use openSSH instead of ssh", s.name)
	}
	if s.name = supported[i]; s.value == "" {
		return s, nil
	}
	var choices []string
	switch s.name {
	case "StrictHostKeyChecking":
		choices = []string{"yes", "accept-new", "no", "off"}
	case "IdentitiesOnly", "HashKnownHosts":
		choices = []string{"yes", "no"}
	case "Port":
		if port, err := strconv.ParseUint(s.value, 10, 16); err != nil || port == 0 {
			return s, fmt.Errorf("%s takes a number from 1 to 65535", s.name)
		}
	}
	if choices != nil && !slices.Contains(choices, strings.ToLower(s.value)) {
		return s, fmt.Errorf("%s takes one of %s", s.name, strings.Join(choices, ", "))
	}
	return s, nil
}

// overrideOptions returns the inherited options with a level's own set over them.
// Names ignore case, as in ssh. An empty value unsets the option.
func (d *decoder) overrideOptions(pos config.Position, inherited, own map[string]string) map[string]string {
	if !d.countCopies(pos, len(inherited)+len(own)) {
		return nil
	}
	options, seen := map[string]string{}, map[string]bool{}
	for _, level := range []map[string]string{own, inherited} {
		for _, name := range slices.Sorted(maps.Keys(level)) {
			lower := strings.ToLower(name)
			if !seen[lower] && level[name] != "" {
				options[name] = level[name]
			}
			seen[lower] = true
		}
	}
	return options
}
