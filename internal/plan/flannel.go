package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// flannelAddress is the start of the annotations that give Flannel a Node's address.
const flannelAddress = "flannel.alpha.coreos.com/node-public-ip"

var flannelInterface = regexp.MustCompile(`-iface|-public-ip|FLANNELD_(IFACE|PUBLIC_IP)`)

// checkFlannel refuses a new host on which Flannel would use a NAT interface, or find none.
// The Node would be Ready, and its pods wouldn't reach other hosts. Flannel gets this check because init lists it.
func (b *builder) checkFlannel() {
	if !slices.ContainsFunc(b.cluster.Manifests, flannelByDefaultRoute) {
		return
	}
	for _, host := range b.Hosts.Where((*Host).Installs) {
		choice := host.Facts.Choice
		if choice == nil || choice.OtherDevice == "" || slices.ContainsFunc(host.Keys, func(c Change) bool { return strings.HasPrefix(c.Name, flannelAddress) }) {
			continue
		}
		b.refuseHost(host, fmt.Errorf("other hosts don't reach it by its default route's interface, which Flannel would use: "+
			"list your own copy of Flannel's manifest, and add --iface=%s to the arguments of flanneld", choice.OtherDevice))
	}
}

// flannelByDefaultRoute reports whether a manifest runs Flannel, and names no interface for it.
func flannelByDefaultRoute(m config.Manifest) bool {
	if m.Object["kind"] != "DaemonSet" {
		return false
	}
	text := fmt.Sprint(m.Object)
	return strings.Contains(text, "/flanneld") && !flannelInterface.MatchString(text)
}
