package importer

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"text/template"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
)

//go:embed starter.yaml.tmpl
var starterTemplate string

const starterVersion = "v1.34.3"

type starter struct {
	SchemaComment, APIVersion, Version string
	K0s, Examples                      bool
	SeveralControllers                 bool
	Hosts                              []starterHost
}

type starterHost struct {
	config.SSH
	Role config.Role
}

// Starter writes a commented file for targets of the form [user@]host[:port].
// The first targets are the controllers. With no target, it uses addresses that
// are reserved for documentation.
func Starter(targets []string, k0s bool, controllers int) ([]byte, error) {
	s := starter{SchemaComment: config.SchemaComment, APIVersion: config.APIVersion, Version: starterVersion, K0s: k0s, Examples: len(targets) == 0}
	const maxExamples = 99
	switch {
	case controllers < 1:
		return nil, errors.New("a cluster needs at least one controller")
	case s.Examples && controllers <= maxExamples:
		for i := range controllers + 2 {
			targets = append(targets, fmt.Sprintf("root@192.0.2.%d", 10+i))
		}
	case controllers > len(targets):
		return nil, fmt.Errorf("%d controllers need as many addresses, and there are %d", controllers, len(targets))
	}

	for i, target := range targets {
		ssh, err := parseTarget(target)
		if err != nil {
			return nil, err
		}
		role := config.Worker
		if controllers == len(targets) {
			role = config.ControllerWorker
		} else if i < controllers {
			role = config.Controller
		}
		s.Hosts = append(s.Hosts, starterHost{ssh, role})
	}
	s.SeveralControllers = controllers > 1
	return s.render()
}

func (s starter) render() ([]byte, error) {
	scalar := func(value string) (string, error) {
		if _, err := netip.ParseAddr(value); err == nil && !strings.Contains(value, ":") {
			return value, nil
		}
		out, err := yaml.Marshal(text(value))
		return strings.TrimSpace(string(out)), err
	}
	var out bytes.Buffer
	if err := template.Must(template.New("").Funcs(template.FuncMap{"yaml": scalar}).Parse(starterTemplate)).Execute(&out, s); err != nil {
		return nil, err
	}
	// The loader checks the addresses and users, so that those rules stay in one place.
	_, err := loader.Load([]config.Source{{Data: out.Bytes()}}, nil)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		return nil, fmt.Errorf("these hosts would make an invalid file: %s", problems[len(problems)-1].Message)
	}
	return out.Bytes(), err
}

func parseTarget(target string) (config.SSH, error) {
	ssh := config.SSH{Address: strings.TrimPrefix(target, "ssh://")}
	if user, address, found := strings.CutLast(ssh.Address, "@"); found {
		ssh.User, ssh.Address = user, address
	}
	if host, port, err := net.SplitHostPort(ssh.Address); err == nil {
		ssh.Address = host
		if ssh.Port, err = strconv.Atoi(port); err != nil || ssh.Port < 1 || ssh.Port > 65535 {
			return ssh, fmt.Errorf("target %q needs a port from 1 to 65535", target)
		}
	}
	if strings.Contains(ssh.User, ":") {
		return ssh, errors.New("a target holds a password; write [user@]host[:port], and log in with a key")
	}
	if ssh.Address = strings.Trim(ssh.Address, "[]"); ssh.Address == "" || !utf8.ValidString(target) {
		return ssh, fmt.Errorf("target %q is not of the form [user@]host[:port]", target)
	}
	return ssh, nil
}
