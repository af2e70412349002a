package distro

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// directNote starts the comment, in the drop-in for `environment`, that lists what nodectl added to NO_PROXY.
const directNote = "# nodectl added to NO_PROXY: "

var directLine = regexp.MustCompile(`(?m)^` + directNote + `(\S+)$`)

// Networks are the parts of a cluster that its hosts must reach without a proxy. Empty values are left out.
type Networks struct {
	// Subnets are the pods' and the Services'. Each item may be a list with commas.
	Subnets []string
	// Domain is the cluster's DNS domain, if it isn't the default.
	Domain string
	// Endpoint is the API's shared address, with or without a port.
	Endpoint string
}

// BypassProxy adds the cluster's own addresses to NO_PROXY in the host's environment, if that names a proxy.
//
// A member keeps what it was given for as long as its proxy variables stay the same, so a new host restarts no other.
func (b Base) BypassProxy(service host.Unit, networks Networks) {
	env := b.Environment
	if cmp.Or(env["HTTPS_PROXY"], env["https_proxy"], env["HTTP_PROXY"], env["http_proxy"]) == "" {
		return
	}
	fixed := networks.entries()
	if b.Facts.State == plan.Member {
		kept := keptDirect(service)
		b.SetDirect(kept)
		changed := slices.ContainsFunc(b.EnvironmentDrift(service), func(s plan.Setting) bool { return strings.HasSuffix(strings.ToUpper(s.Name), "_PROXY") })
		lacks := slices.ContainsFunc(fixed, func(entry string) bool { return !slices.Contains(kept, entry) })
		if !changed && (len(kept) == 0 || !lacks) {
			return
		}
	}
	b.SetDirect(slices.Concat(fixed, b.hostEntries()))
}

func keptDirect(service host.Unit) []string {
	for _, file := range service.Units {
		if list := host.Capture(directLine, file.Text); list != "" && path.Base(file.Path) == environmentDropIn {
			return strings.Split(list, ",")
		}
	}
	return nil
}

func (n Networks) entries() []string {
	if name, _, err := net.SplitHostPort(n.Endpoint); err == nil {
		n.Endpoint = name
	}
	all := slices.Concat([]string{"localhost", "127.0.0.1", "::1", ".svc", "." + cmp.Or(n.Domain, "cluster.local"), n.Endpoint}, n.Subnets)
	return strings.FieldsFunc(strings.Join(all, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// hostEntries returns the host's own subnets, which also cover most hosts that join later, and the addresses of the hosts that it talks to.
// Controllers are listed even inside those subnets, because older versions of curl don't understand a subnet.
func (b Base) hostEntries() []string {
	subnets, entries := b.Subnets(), map[string]bool{}
	for _, subnet := range subnets {
		entries[subnet.String()] = true
	}
	for _, other := range b.Cluster.Hosts {
		if other != b.Host.Host && !other.Role.IsController() && !b.Role.IsController() {
			continue
		}
		for _, name := range append(other.PrivateAddresses(), other.Address()) {
			address, _ := netip.ParseAddr(name) // No subnet contains a name.
			if name != "" && (other.Role.IsController() || !slices.ContainsFunc(subnets, func(p netip.Prefix) bool { return p.Contains(address) })) {
				entries[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(entries))
}
