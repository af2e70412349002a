package phase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// maxSilent is by how many the hosts that don't answer may outnumber those that do, before a way is given up.
// Otherwise a private network of thousands would take hours to time out.
const maxSilent = 30

// machine is a Node or a controller that is to get a host entry.
type machine struct {
	entry *config.HostDescription
	// node is nil for a controller that has none.
	node *corev1.Node
	// The addresses that it may have. Each may be empty.
	name, internal, external string

	// facts is set once a login has reached it. Until then, failures says why each try didn't.
	facts    *plan.Facts
	failures []error
}

func machineOf(node *corev1.Node) *machine {
	m := &machine{node: node, name: node.Name, entry: &config.HostDescription{Values: plan.Values(node)}}
	m.entry.Name, m.entry.Hostname, m.entry.Role = node.Name, node.Name, plan.RoleOf(node)
	for _, address := range node.Status.Addresses {
		switch _, err := netip.ParseAddr(address.Address); {
		case err != nil:
		case address.Type == corev1.NodeInternalIP:
			m.internal = cmp.Or(m.internal, address.Address)
		case address.Type == corev1.NodeExternalIP:
			m.external = cmp.Or(m.external, address.Address)
		}
	}
	return m
}

// way is one way to log in to machines. For a machine that it doesn't fit, it returns no transport.
type way func(*machine) config.Transport

// waysLike returns the ways to try, given how the first controller was reached. The kind of address that it was given by comes first.
// The last way leads through that controller, to machines that only it can reach.
func waysLike(dialer *remote.Dialer, login config.SSH, first *machine) []way {
	byName := func(m *machine) string { return m.name }
	internal := func(m *machine) string { return m.internal }
	external := func(m *machine) string { return cmp.Or(m.external, m.internal) }
	addresses := []func(*machine) string{internal, external, byName}
	if _, err := netip.ParseAddr(login.Address); err != nil {
		addresses = []func(*machine) string{byName, internal, external}
	} else if login.Address != first.internal {
		addresses = []func(*machine) string{external, internal, byName}
	}
	// The controller's port may be one that is forwarded to it, so the usual one is tried too.
	logins := []config.SSH{login}
	if other := dialer.TransportLike(login, first.name).SSH; other != nil && other.Port != 0 && other.Port != 22 {
		logins = append(logins, login)
		logins[1].Port = 22
	}
	var ways, through []way
	like := func(login config.SSH, addressOf func(*machine) string) way {
		return func(m *machine) config.Transport {
			if addressOf(m) == "" {
				return config.Transport{}
			}
			return dialer.TransportLike(login, addressOf(m))
		}
	}
	for _, model := range logins {
		for _, addressOf := range addresses {
			ways = append(ways, like(model, addressOf))
		}
		model.Bastion = &login
		through = append(through, like(model, func(m *machine) string { return cmp.Or(m.internal, m.name) }))
	}
	return append(ways, through...)
}

// logIn tries each way on the machines that no earlier way has reached. observe returns an error unless an entry's transport leads to its machine.
func logIn(ctx context.Context, b batch, machines []*machine, ways []way, observe func(*machine) (*plan.Facts, error)) {
	for i, next := range ways {
		waiting := slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool {
			// Under another address, a refused host key would be accepted as a new one.
			if m.facts != nil || errors.Is(errors.Join(m.failures...), remote.ErrHostKey) || !next(m).Reachable() {
				return true
			}
			return slices.ContainsFunc(ways[:i], func(earlier way) bool { return describeRoute(earlier(m)) == describeRoute(next(m)) })
		})
		var silent atomic.Int64
		each(ctx, b, waiting, func(m *machine) string { return plan.HostSubject(&m.entry.Host) }, func(m *machine) error {
			m.entry.Transport = next(m)
			err := errors.New("not tried, because too many other hosts didn't answer in this way")
			if silent.Load() < maxSilent {
				m.facts, err = observe(m)
			}
			if err == nil {
				silent.Add(-1)
				return nil
			}
			if errors.Is(err, remote.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
				silent.Add(1)
			}
			m.facts, m.failures, m.entry.Transport = nil, append(m.failures, fmt.Errorf("%s: %w", describeRoute(next(m)), err)), config.Transport{}
			return nil
		})
	}
}

// describeRoute names the place that a transport leads to.
func describeRoute(t config.Transport) string {
	text := t.Address()
	if t.SSH != nil && t.SSH.Port != 0 {
		text += fmt.Sprint(" port ", t.SSH.Port)
	}
	if t.SSH != nil && t.SSH.Bastion != nil {
		text += " through " + t.SSH.Bastion.Address
	}
	return text
}
