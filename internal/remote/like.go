package remote

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// TransportLike returns a transport that logs in at an address in the same way as at another host.
// It spells out what ssh_config says for that host alone, and is openSSH if only ssh can follow ssh_config there.
func (d *Dialer) TransportLike(like config.SSH, address string) config.Transport {
	host := config.SSH{Address: address, User: like.User, Port: like.Port, KeyPath: like.KeyPath, Bastion: like.Bastion}
	cfg, err := d.sshConfig()
	if err != nil {
		return config.Transport{SSH: &host} // Connect reports the error.
	}
	model, _ := cfg.lookup(like, like.Address, "root")
	own, _ := cfg.lookup(host, address, "root")
	for _, keyword := range config.SSHOptions() {
		theirs, mine := model[strings.ToLower(keyword)], own[strings.ToLower(keyword)]
		// A setting that both have, such as one under Host *, gives way to the model's own.
		shared := slices.IndexFunc(theirs, func(s setting) bool { return len(mine) > 0 && s.source == mine[0].source })
		if len(theirs) > 0 && (len(mine) == 0 || shared > 0) {
			inherit(&host, keyword, theirs[0].values)
		}
	}
	byCommand := !own.is("proxycommand", "", "none") && own["proxyjump"] == nil
	if host.Bastion == nil && (byCommand || slices.ContainsFunc(strings.Fields(refusedKeywords), func(k string) bool { return !own.is(k, "", "none") })) {
		return config.Transport{OpenSSH: &config.OpenSSH{Address: address, User: host.User, Port: host.Port, KeyPath: host.KeyPath, Options: host.Options}}
	}
	return config.Transport{SSH: &host}
}

// inherit gives a host an ssh_config setting, unless it names one machine or the host has a field for it already.
func inherit(host *config.SSH, keyword string, values []string) {
	switch {
	case keyword == "User" && host.User == "":
		host.User = values[0]
	case keyword == "Port" && host.Port == 0:
		host.Port, _ = strconv.Atoi(values[0]) // The login to the model has shown it to be a number.
	case slices.Contains([]string{"User", "Port", "HostName", "HostKeyAlias"}, keyword):
	case keyword == "IdentityFile" && host.KeyPath != "", keyword == "ProxyJump" && host.Bastion != nil:
	default:
		words := slices.Clone(values)
		for i, word := range words {
			if strings.Contains(word, " ") {
				words[i] = `"` + word + `"`
			}
		}
		if host.Options == nil {
			host.Options = map[string]string{}
		}
		host.Options[keyword] = strings.Join(words, " ")
	}
}
