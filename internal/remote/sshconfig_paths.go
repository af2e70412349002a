package remote

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/nodectl/nodectl/config"
)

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

// firstPaths expands the first setting only, or the defaults if there is none. For some keywords only the first
// line counts.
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
	case file != "" && host.Options["UserKnownHostsFile"] == "":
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
		// Hashed names are slow to look up, so only the user's own setting turns them on.
		hash: found.is("hashknownhosts", "yes", "true") && !found["hashknownhosts"][0].system,
	}
}
