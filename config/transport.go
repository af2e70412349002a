package config

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// transports is every transport's settings at one level, whichever the host ends up with.
type transports struct {
	ssh       SSH
	openSSH   openSSHDraft
	localhost bool
}

type openSSHDraft struct {
	OpenSSH
	options *stack[setting]
}

func transportFields(defs definitions) []field[level] {
	address := checked(checkAddress)
	user := like(`^[^-\s]\S*$`, "a user name, without spaces or a leading dash")
	port := integer(1, 65535)
	const (
		addressDoc = "An IP address, a DNS name or an ssh_config alias."
		userDoc    = "The login user: root, or one with passwordless sudo or doas."
		portDoc    = "The SSH port."
		keyDoc     = "A private key, or a public one whose private half is in the agent."
	)

	var ssh shape[patch[SSH]]
	bastion := shape[patch[SSH]]{reference("ssh"), func(d *decoder, n *yaml.Node) patch[SSH] { return ssh.decode(d, n) }}
	hostKey := like(`^(SHA256:[A-Za-z0-9+/]{43}=?|(ssh|ecdsa|sk)-\S+ +[A-Za-z0-9+/]+=*( .*)?)$`,
		`a public key ("ssh-ed25519 AAAA...") or a fingerprint ("SHA256:..."), as ssh-keygen prints them`)
	ssh = define(defs, "ssh", object("ssh",
		set("address", addressDoc, address, func(s *SSH) *string { return &s.Address }),
		set("user", userDoc, user, func(s *SSH) *string { return &s.User }),
		set("port", portDoc, port, func(s *SSH) *int { return &s.Port }),
		set("keyPath", keyDoc, localPath(), func(s *SSH) *string { return &s.KeyPath }),
		set("hostKey", "The host's public key or its SHA256 fingerprint, in place of known_hosts.", hostKey, func(s *SSH) *string { return &s.HostKey }),
		with("bastion", "A host to connect through.", bastion, func(_ *decoder, s *SSH, p patch[SSH]) {
			var inherited SSH
			if s.Bastion != nil {
				inherited = *s.Bastion
			}
			s.Bastion = new(p.over(inherited))
		}),
	))

	openSSH := define(defs, "openSSH", object("openSSH",
		set("address", addressDoc, address, func(s *openSSHDraft) *string { return &s.Address }),
		set("user", userDoc, user, func(s *openSSHDraft) *string { return &s.User }),
		set("port", portDoc, port, func(s *openSSHDraft) *int { return &s.Port }),
		set("keyPath", keyDoc, localPath(), func(s *openSSHDraft) *string { return &s.KeyPath }),
		set("configPath", "An ssh_config file to use in place of ~/.ssh/config.", localPath(), func(s *openSSHDraft) *string { return &s.ConfigPath }),
		with("options", "Options for ssh -o.", settings(checkSSHOption), func(d *decoder, s *openSSHDraft, options []setting) {
			s.options = s.options.push(d, options)
		}),
		set("disableMultiplexing", "Log in again for each command.", boolean(), func(s *openSSHDraft) *bool { return &s.DisableMultiplexing }),
	))

	localhost := object("localhost", set("enabled", "Must be true.", boolean(), func(enabled *bool) *bool { return enabled }))

	const noWinRM = "nodectl manages Linux hosts only; to label a Windows Node, give it a hostname and no transport"
	return []field[level]{
		nested("ssh", "Connect with the built-in SSH client.", ssh, func(l *level) *SSH { return &l.ssh }).evenBare(),
		nested("openSSH", "Connect with the system's ssh program.", openSSH, func(l *level) *openSSHDraft { return &l.openSSH }).evenBare(),
		nested("localhost", "The host is the machine that nodectl runs on.", localhost, func(l *level) *bool { return &l.localhost }).evenBare(),
		refused[level]("winRM", noWinRM),
		refused[level]("winrm", noWinRM),
	}
}

var (
	addressPattern = regexp.MustCompile(`^\w[\w.+-]*$`)
	zonePattern    = regexp.MustCompile(`^[\w.-]*$`)
	optionPattern  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)
)

// checkAddress is strict because ssh hands the address on to a ProxyCommand's shell.
func checkAddress(_ *decoder, text string) (string, error) {
	if ip, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil && zonePattern.MatchString(ip.Zone()) {
		return strings.Trim(text, "[]"), nil
	}
	switch {
	case addressPattern.MatchString(text):
		return text, nil
	case strings.ContainsAny(text, "@:"):
		return "", fmt.Errorf("address %s holds more than a host; give user and port as fields of their own", quote(text))
	}
	return "", fmt.Errorf("invalid address %s; write an IP address, or a name that starts with a letter or digit", quote(text))
}

func checkSSHOption(s setting) (setting, error) {
	switch strings.ToLower(s.value) {
	case "true":
		s.value = "yes"
	case "false":
		s.value = "no"
	}
	return s, checkSetting(s, optionPattern, "an ssh option's name; write Name: value")
}

// transport picks the one that the host itself names. Inherited settings never choose it.
func (d *decoder) transport(own patch[level], t transports) Transport {
	var picked Transport
	var first *edit[level]
	for i, e := range own {
		switch {
		case e.name == "ssh":
			picked.SSH = new(t.ssh)
			for hop := picked.SSH; hop != nil; hop = hop.Bastion {
				if hop.Address == "" && hop == picked.SSH {
					d.errorf(d.pos(e.key), "ssh needs an address")
				} else if hop.Address == "" {
					d.errorf(d.pos(e.key), "the bastion needs an address")
				}
			}
		case e.name == "openSSH":
			picked.OpenSSH = new(t.openSSH.OpenSSH)
			if picked.OpenSSH.Address == "" {
				d.errorf(d.pos(e.key), "openSSH needs an address")
			}
		case e.name == "localhost" && t.localhost:
			picked.Localhost = true
		default:
			continue
		}
		if first != nil {
			d.errorf(d.pos(e.key), "a host has one transport; remove %s or %s", first.name, e.name)
		}
		first = &own[i]
	}
	return picked
}
