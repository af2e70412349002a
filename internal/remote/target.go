package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/nodectl/nodectl/config"
)

const (
	maxHops    = 8
	useOpenSSH = "use the openSSH transport for this host"
)

// target is a host for the built-in client, with ssh_config applied.
type target struct {
	host, port, user string
	via              *target
	identity         identity
	trust            trust
}

func (t *target) addr() string { return net.JoinHostPort(t.host, t.port) }

// id is equal for targets that can share a connection.
func (t *target) id() string {
	if t == nil {
		return ""
	}
	return fmt.Sprint(t.via.id(), " ", t.user, "@", t.addr(), t.identity, t.trust)
}

// resolve fills in what the cluster file leaves open. via, if set, is the
// previous hop of a ProxyJump list.
func (d *Dialer) resolve(host config.SSH, defaultUser string, via *target, hops int) (*target, error) {
	if hops > maxHops {
		return nil, fmt.Errorf("more than %d bastions on the way; is there a ProxyJump loop in ssh_config?", maxHops)
	}
	cfg, err := d.sshConfig()
	if err != nil {
		return nil, err
	}
	alias := strings.Trim(host.Address, "[]")
	found, undecided := cfg.lookup(alias, host.User, defaultUser)
	if err := d.checkSupport(found, undecided); err != nil {
		return nil, err
	}
	t := &target{
		host: found.hostName(alias),
		port: cmp.Or(found.first("port"), "22"),
		user: cmp.Or(host.User, found.first("user"), defaultUser),
		via:  via,
	}
	if host.Port != 0 {
		t.port = strconv.Itoa(host.Port)
	}
	x := &expander{cfg: cfg, env: d.env, tokens: map[string]string{
		"%%": "%", "%d": cfg.home, "%h": t.host, "%n": alias, "%p": t.port, "%r": t.user, "%u": cfg.localUser,
	}}
	t.identity = x.identity(host, found)
	t.trust = x.trust(host, found, t)
	if x.err != nil {
		return nil, x.err
	}

	switch {
	case via != nil:
	case host.Bastion != nil:
		t.via, err = d.resolve(*host.Bastion, defaultUser, nil, hops+1)
	case found["proxycommand"] != nil && !found.is("proxycommand", "none") && found["proxyjump"] == nil:
		err = unsupported(found["proxycommand"][0])
	case !found.is("proxyjump", "", "none"):
		t.via, err = d.resolveJumps(found.first("proxyjump"), alias, cfg.localUser, hops)
	}
	return t, err
}

// resolveJumps returns the last hop of a ProxyJump list.
func (d *Dialer) resolveJumps(list, alias, localUser string, hops int) (*target, error) {
	var via *target
	for jump := range strings.SplitSeq(list, ",") {
		u, err := url.Parse("ssh://" + strings.TrimPrefix(jump, "ssh://"))
		if err != nil {
			return nil, fmt.Errorf("ssh_config: ProxyJump %s is not [user@]host[:port]; %s", jump, useOpenSSH)
		}
		if u.Hostname() == alias && u.Port() == "" {
			break // a pattern such as Host * covers the bastion too
		}
		port, _ := strconv.Atoi(u.Port())
		hop := config.SSH{Address: u.Hostname(), User: u.User.Username(), Port: port}
		if via, err = d.resolve(hop, localUser, via, hops+1); err != nil {
			return nil, err
		}
	}
	return via, nil
}

// ssh_config's keywords by what the built-in client does with them. The
// others, such as ForwardAgent or ControlMaster, don't bear on its work.
const (
	honouredKeywords = "hostname user port proxyjump identityfile identitiesonly identityagent certificatefile " +
		"hostkeyalias stricthostkeychecking userknownhostsfile globalknownhostsfile"
	// Going on without these would trust a host that ssh would not.
	refusedKeywords = "knownhostscommand revokedhostkeys"
	ignoredKeywords = "bindaddress bindinterface canonicalizehostname pkcs11provider ciphers kexalgorithms macs hostkeyalgorithms"
)

func (d *Dialer) checkSupport(found hostSettings, undecided []setting) error {
	for keyword := range strings.FieldsSeq(refusedKeywords) {
		if !found.is(keyword, "", "none") {
			return unsupported(found[keyword][0])
		}
	}
	for keyword := range strings.FieldsSeq(ignoredKeywords) {
		if !found.is(keyword, "", "none", "no") && !found[keyword][0].system {
			s := found[keyword][0]
			d.warnOnce(fmt.Sprintf("%s: %s is ignored; if it matters, use the openSSH transport", s.source, s.keyword))
		}
	}
	for _, s := range undecided {
		keyword := strings.ToLower(s.keyword)
		if slices.Contains(strings.Fields("proxycommand "+honouredKeywords+" "+refusedKeywords), keyword) {
			d.warnOnce(fmt.Sprintf("%s: %s is ignored, as only ssh can evaluate its Match; if it matters, use the openSSH transport", s.source, s.keyword))
		}
	}
	return nil
}

func unsupported(s setting) error {
	return fmt.Errorf("%s: the ssh transport cannot honour %s; %s", s.source, s.keyword, useOpenSSH)
}

// expander expands the paths in ssh_config for one host, and collects the errors.
type expander struct {
	cfg    *sshConfig
	env    config.Environ
	tokens map[string]string
	err    error
}

var pathToken = regexp.MustCompile(`%.|\$\{\w+\}`)

func (x *expander) paths(settings []setting) []string {
	var paths []string
	for _, s := range settings {
		for _, value := range s.values {
			if value == "none" {
				continue
			}
			paths = append(paths, x.cfg.expandHome(pathToken.ReplaceAllStringFunc(value, func(token string) string {
				text, ok := x.tokens[token]
				if !ok {
					text, ok = x.env[strings.Trim(token, "${}")]
				}
				if !ok {
					x.err = errors.Join(x.err, fmt.Errorf("%s: cannot expand %s in %s; %s", s.source, token, s.keyword, useOpenSSH))
				}
				return text
			})))
		}
	}
	return paths
}

// firstPaths is for keywords of which only the first line counts.
func (x *expander) firstPaths(settings []setting, defaults ...string) []string {
	if settings == nil {
		settings = []setting{{values: defaults}}
	}
	return x.paths(settings[:1])
}

func (x *expander) identity(host config.SSH, found hostSettings) identity {
	id := identity{
		keyPath:      x.cfg.expandHome(host.KeyPath),
		certificates: x.paths(found["certificatefile"]),
		only:         found.is("identitiesonly", "yes", "true"),
	}
	if id.keyPath == "" {
		id.files = x.paths(found["identityfile"])
		if id.defaults = found["identityfile"] == nil; id.defaults {
			id.files = x.firstPaths(nil, "~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
		}
	}
	switch socket := found.first("identityagent"); {
	case socket == "none":
		id.noAgent = true
	case socket == "" || socket == "SSH_AUTH_SOCK":
		id.agent = x.env["SSH_AUTH_SOCK"]
	case socket[0] == '$' && !strings.HasPrefix(socket, "${"):
		id.agent = x.env[socket[1:]]
	default:
		id.agent = x.firstPaths(found["identityagent"])[0]
	}
	return id
}

func (x *expander) trust(host config.SSH, found hostSettings, t *target) trust {
	files := x.firstPaths(found["userknownhostsfile"], "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	switch file := x.env["SSH_KNOWN_HOSTS"]; {
	case file != "":
		files = []string{file}
	case files == nil:
		files = []string{os.DevNull}
	case x.cfg.home == "" && found["userknownhostsfile"] == nil && host.HostKey == "":
		x.err = errors.Join(x.err, errors.New("cannot find known_hosts: set HOME or SSH_KNOWN_HOSTS"))
	}
	alias := strings.ToLower(found.first("hostkeyalias"))
	return trust{
		pin:    host.HostKey,
		name:   cmp.Or(alias, knownhosts.Normalize(t.addr())),
		host:   cmp.Or(alias, t.host),
		files:  append(files, x.firstPaths(found["globalknownhostsfile"], "/etc/ssh/ssh_known_hosts")...),
		strict: found.is("stricthostkeychecking", "yes", "true"),
		// Hashed names can't be indexed, so a distribution's default isn't reason enough.
		hash: found.is("hashknownhosts", "yes", "true") && !found["hashknownhosts"][0].system,
	}
}
