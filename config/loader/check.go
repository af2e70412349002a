package loader

import (
	"cmp"
	"slices"

	"github.com/nodectl/nodectl/config"
)

// checkHost checks that the fields of one host fit together. own is the host's entry in the file.
func (d *decoder) checkHost(c *config.Cluster, h *config.Host, own patch[level]) {
	at := func(name string) config.Position {
		if e := own.find(name); e != nil {
			return d.pos(e.key)
		}
		return h.Pos
	}
	if !h.Reachable() {
		d.checkUnreachable(h, own)
		return
	}
	switch {
	case h.Role == "" && c.Provisions():
		d.errorf(h.Pos, "this host needs a role: controller, controller+worker, worker or single")
	case h.Reset && !c.Provisions():
		d.errorf(at("reset"), "reset %s", d.distro.lacks(someDistro))
	}
	if h.UseExistingK0s && (h.UploadBinary || h.K0sBinaryPath != "" || h.K0sDownloadURL != "") {
		d.errorf(at("useExistingK0s"), "useExistingK0s installs no binary; remove it, or uploadBinary, k0sBinaryPath and k0sDownloadURL")
	}
}

// checkUnreachable refuses the fields that need a transport, on a host that has none. It ignores fields that the
// host only inherits.
func (d *decoder) checkUnreachable(h *config.Host, own patch[level]) {
	if h.Hostname == "" && own != nil && !slices.ContainsFunc(own, func(e edit[level]) bool { return e.schema == nil }) {
		d.errorf(h.Pos, "this host needs a transport (ssh, openSSH or localhost), or a hostname to find its Node by")
	}
	if h.Reset {
		return
	}
	installs := slices.IndexFunc(h.Rules, func(r config.Rules) bool { return len(r.Install) > 0 })
	if installs >= 0 {
		d.errorf(h.Rules[installs].Install[0].Pos, "install writes kubelet flags, and this host has no transport; move its entries to apply, or add ssh")
	}
	for _, e := range own {
		if e.needs != anyDistro || e.name == "installFlags" && installs < 0 {
			d.errorf(d.pos(e.key), "%s needs a connection to the host; add ssh, or remove it", e.name)
		}
	}
}

// checkTopology checks that the hosts together can form a cluster. pos is the position of the distribution.
func (d *decoder) checkTopology(c *config.Cluster, pos config.Position) {
	var controllers []*config.Host
	for _, h := range c.Hosts {
		if h.Role == config.Single && len(c.Hosts) > 1 {
			d.errorf(h.Pos, "role single is a cluster of one host, and the file has %d; use controller+worker", len(c.Hosts))
		}
		if !h.Rules.Empty() && !c.HasNode(h) {
			own := cmp.Or(first(h.Rules[0].Apply), first(h.Rules[0].Install), first(h.Rules[0].Delete))
			d.errorf(own.Pos, "a plain k0s controller has no Node for %s %s; remove it, or use role controller+worker", own.Kind, own.Name)
		}
		if h.Role.IsController() && !h.Reset {
			controllers = append(controllers, h)
		}
	}
	// A role that is missing or misspelled has been reported already.
	roleUnknown := slices.ContainsFunc(c.Hosts, func(h *config.Host) bool { return h.Reachable() && h.Role != config.Worker && !h.Role.IsController() })
	if c.Provisions() && !roleUnknown && !slices.ContainsFunc(controllers, func(h *config.Host) bool { return h.Reachable() }) {
		d.errorf(pos, "the cluster needs a controller that has a transport and isn't reset; give a host the role controller, controller+worker or single")
	}
	if c.Kubeadm != nil {
		d.chooseEndpoint(c, pos, len(controllers))
	}
}

func first[E any](list []E) *E {
	if len(list) == 0 {
		return nil
	}
	return &list[0]
}
