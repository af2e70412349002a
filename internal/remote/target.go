package remote

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
)

const (
	maxHops    = 8
	useOpenSSH = "use the openSSH transport for this host"
)

// target is a host for the built-in client, with ssh_config applied.
type target struct {
	host, port, user string
	// declared is set if host is an address from the cluster file. Messages already name that address.
	declared bool
	// isBastion is set for a host that others are reached through.
	isBastion bool
	via       *target
	identity  identity
	trust     trust
}

func (t *target) addr() string { return net.JoinHostPort(t.host, t.port) }

// String describes the target for messages. It leaves out a declared address, so that hosts with the same failure
// can be reported together.
func (t *target) String() string {
	switch {
	case !t.declared:
		return t.user + "@" + t.addr()
	case t.port != "22":
		return "as " + t.user + " on port " + t.port
	}
	return "as " + t.user
}

func (t *target) failed(err error) error { return fmt.Errorf("ssh %s: %w", t, err) }

// id returns a key that is equal for targets that can share a connection.
func (t *target) id() string {
	if t == nil {
		return ""
	}
	return fmt.Sprint(t.via.id(), " ", t.user, "@", t.addr(), t.identity, t.trust)
}

// resolve completes a host's settings from ssh_config and the defaults. via, if set, is the previous hop of a
// ProxyJump list.
func (d *Dialer) resolve(host config.SSH, defaultUser string, via *target, hops int) (*target, error) {
	if hops > maxHops {
		return nil, fmt.Errorf("more than %d bastions in a row; is there a ProxyJump loop in ssh_config?", maxHops)
	}
	cfg, err := d.sshConfig()
	if err != nil {
		return nil, err
	}
	alias := strings.Trim(host.Address, "[]")
	found, undecided := cfg.lookup(host, alias, defaultUser)
	if err := d.checkSupport(found, undecided); err != nil {
		return nil, err
	}
	t := &target{
		host: found.hostName(alias),
		port: cmp.Or(found.first("port"), "22"),
		user: cmp.Or(host.User, found.first("user"), defaultUser),
		via:  via,
	}
	t.isBastion = hops > 0
	t.declared = hops == 0 && strings.EqualFold(t.host, alias)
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
			return nil, fmt.Errorf("ProxyJump %s is not [user@]host[:port]; %s", jump, useOpenSSH)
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
