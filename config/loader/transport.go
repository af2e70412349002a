package loader

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

// transports holds the settings of every transport at one level. A host uses at most one of them.
type transports struct {
	ssh       config.SSH
	openSSH   config.OpenSSH
	localhost bool
}

func transportFields(defs definitions) []field[level] {
	address := checked(checkAddress)
	user := like(userPattern.String(), userRule)
	port := integer(0, 65535)
	const (
		addressDoc = "An IP address, a DNS name or an ssh_config alias."
		userDoc    = "The login user: root, or one with passwordless sudo or doas."
		portDoc    = "The SSH port. 0 is the default port."
		keyDoc     = "A private key, or a public one whose private half is in the agent."
	)

	var ssh shape[patch[config.SSH]]
	bastion := shape[patch[config.SSH]]{reference("ssh"), func(d *decoder, n *yaml.Node) patch[config.SSH] { return ssh.decode(d, n) }}
	hostKey := like(`^(SHA256:[A-Za-z0-9+/]{43}=?|(ssh|ecdsa|sk)-\S+ +[A-Za-z0-9+/]+=*( .*)?)$`,
		`a public key ("ssh-ed25519 AAAA...") or a fingerprint ("SHA256:..."), as ssh-keygen prints them`)
	ssh = define(defs, "ssh", object("ssh",
		set("address", addressDoc, address, func(s *config.SSH) *string { return &s.Address }),
		refused[config.SSH]("host", "the field is called address"),
		set("user", userDoc, user, func(s *config.SSH) *string { return &s.User }),
		set("port", portDoc, port, func(s *config.SSH) *int { return &s.Port }),
		set("keyPath", keyDoc, localPath(), func(s *config.SSH) *string { return &s.KeyPath }),
		set("hostKey", "The host's public key or its SHA256 fingerprint, in place of known_hosts.", hostKey, func(s *config.SSH) *string { return &s.HostKey }),
		with("options", "ssh_config options for this host. They override ssh_config.", place(settings(checkBuiltInOption)), func(s *config.SSH, d *decoder, options placed[map[string]string]) {
			s.Options = d.overrideOptions(options.pos, s.Options, options.value)
		}),
		with("bastion", "A host to connect through.", place(bastion), func(s *config.SSH, d *decoder, p placed[patch[config.SSH]]) {
			if !d.countCopies(p.pos, levelCost) {
				return
			}
			var inherited config.SSH
			if s.Bastion != nil {
				inherited = *s.Bastion
			}
			s.Bastion = new(p.value.over(inherited))
		}),
	))

	openSSH := define(defs, "openSSH", object("openSSH",
		set("address", addressDoc+" It may start with user@.", checked(checkDestination), func(s *config.OpenSSH) *string { return &s.Address }),
		refused[config.OpenSSH]("host", "the field is called address"),
		set("user", userDoc, user, func(s *config.OpenSSH) *string { return &s.User }),
		set("port", portDoc, port, func(s *config.OpenSSH) *int { return &s.Port }),
		set("keyPath", keyDoc, localPath(), func(s *config.OpenSSH) *string { return &s.KeyPath }),
		set("configPath", "An ssh_config file to use in place of ~/.ssh/config.", localPath(), func(s *config.OpenSSH) *string { return &s.ConfigPath }),
		with("options", "Options for ssh -o.", place(settings(checkSSHOption)), func(s *config.OpenSSH, d *decoder, options placed[map[string]string]) {
			s.Options = d.overrideOptions(options.pos, s.Options, options.value)
		}),
		set("disableMultiplexing", "Log in again for each command.", boolean(), func(s *config.OpenSSH) *bool { return &s.DisableMultiplexing }),
	))

	const noWinRM = "nodectl manages Linux hosts only; to label a Windows Node, give it a hostname and no transport"
	return []field[level]{
		nested("ssh", "Connect with the built-in SSH client.", ssh, func(l *level) *config.SSH { return &l.ssh }).evenIfEmpty(),
		nested("openSSH", "Connect with the system's ssh program.", openSSH, func(l *level) *config.OpenSSH { return &l.openSSH }).evenIfEmpty(),
		nested("localhost", "The host is the machine that nodectl runs on.", localhostShape(), func(l *level) *bool { return &l.localhost }).evenIfEmpty(),
		refused[level]("winRM", noWinRM).evenIfEmpty(),
		refused[level]("winrm", noWinRM).evenIfEmpty(),
	}
}

// localhostShape reads both true and {enabled: true}.
func localhostShape() shape[patch[bool]] {
	short := boolean()
	long := object("localhost", set("enabled", "Must be true.", short, func(enabled *bool) *bool { return enabled }))
	return shape[patch[bool]]{anyOf(short.schema, long.schema), func(d *decoder, n *yaml.Node) patch[bool] {
		if n.Kind != yaml.ScalarNode {
			return long.decode(d, n)
		}
		value := short.decode(d, n)
		return patch[bool]{{apply: func(enabled *bool) { *enabled = value }}}
	}}
}

var (
	userPattern    = regexp.MustCompile(`^[^-\s]\S*$`)
	addressPattern = regexp.MustCompile(`^\w[\w.+-]*$`)
	zonePattern    = regexp.MustCompile(`^[\w.-]*$`)
)

const (
	userRule   = "a user name, without spaces or a leading dash"
	maxAddress = 253
)

// checkAddress checks an IP address or a host name. It is strict because ssh passes the address to a
// ProxyCommand's shell.
func checkAddress(_ *decoder, text string) (string, error) {
	if ip, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil && zonePattern.MatchString(ip.Zone()) {
		return strings.Trim(text, "[]"), nil
	}
	switch {
	case len(text) > maxAddress:
		return "", fmt.Errorf("this address is longer than the %d characters that a DNS name may have", maxAddress)
	case addressPattern.MatchString(text):
		return text, nil
	case strings.ContainsAny(text, "@:"):
		return "", fmt.Errorf("address %s includes a user or a port; write those in the fields user and port", wording.Quote(text))
	}
	return "", fmt.Errorf("invalid address %s; write an IP address, or a name that starts with a letter or digit", wording.Quote(text))
}

// splitDestination splits [user@]address at the last @, as ssh does.
func splitDestination(text string) (user, address string) {
	if user, address, found := strings.CutLast(text, "@"); found {
		return user, address
	}
	return "", text
}

// checkDestination checks [user@]address.
func checkDestination(d *decoder, text string) (string, error) {
	user, address := splitDestination(text)
	if user == "" {
		return checkAddress(d, text)
	}
	if !userPattern.MatchString(user) {
		return "", errors.New("expected " + userRule + " before the @")
	}
	address, err := checkAddress(d, address)
	return user + "@" + address, err
}

// transport returns the transport that the host itself names. Inherited settings never choose it.
func (d *decoder) transport(own patch[level], t transports) config.Transport {
	var picked config.Transport
	var first string
	for _, e := range own {
		switch pos := d.pos(e.key); {
		case e.name == "ssh":
			picked.SSH = new(t.ssh)
			d.checkSSH(pos, "ssh", picked.SSH)
		case e.name == "openSSH":
			picked.OpenSSH = d.finishOpenSSH(e, t.openSSH)
		case e.name == "localhost" && t.localhost:
			picked.Localhost = true
		default:
			continue
		}
		if first != "" {
			d.errorf(d.pos(e.key), "a host has one transport; remove %s or %s", first, e.name)
		}
		first = e.name
	}
	return picked
}

// checkSSH checks the settings of a host and its bastions, including the inherited ones.
func (d *decoder) checkSSH(pos config.Position, what string, s *config.SSH) {
	if s.Address == "" {
		d.errorf(pos, "%s needs an address", what)
	}
	conflict := func(field string, isSet bool, option string) {
		if isSet && s.Options[option] != "" {
			d.errorf(pos, "%s has both %s and the option %s; keep one", what, field, option)
		}
	}
	conflict("user", s.User != "", "User")
	conflict("port", s.Port != 0, "Port")
	conflict("keyPath", s.KeyPath != "", "IdentityFile")
	conflict("bastion", s.Bastion != nil, "ProxyJump")
	if s.Bastion != nil {
		d.checkSSH(pos, "the bastion", s.Bastion)
	}
}

// finishOpenSSH moves a user from the address to its own field. own is the host's openSSH field.
func (d *decoder) finishOpenSSH(own edit[level], s config.OpenSSH) *config.OpenSSH {
	if s.Address == "" {
		d.errorf(d.pos(own.key), "openSSH needs an address")
	}
	if user, address := splitDestination(s.Address); user != "" {
		var alone level
		if own.apply(&alone); alone.openSSH.User != "" && alone.openSSH.User != user {
			d.errorf(d.pos(own.key), "openSSH has one user in address and another in user; keep one")
		}
		s.User, s.Address = user, address
	}
	return &s
}
