package plan

import (
	"fmt"
	"slices"
	"time"
)

// maxClockSkew is what certificates and tokens from one host need, to be valid on another.
const maxClockSkew = 30 * time.Second

// preflight refuses a plan that would start services while some host is not fit for it. It gives every reason at once.
func (b *builder) preflight() {
	if !b.Hosts.Any((*Host).starts) {
		return
	}
	// These hosts have failed already, with their own message.
	if b.Hosts.Any(func(h *Host) bool { return h.Facts != nil && !h.Reset && (h.Facts.NoRoot || b.blocker(h) != nil) }) {
		b.Refused = true
	}
	known := b.all.Where(func(h *Host) bool { return h.Facts.Known() && !h.Reset })
	b.checkClocks(known)
	b.checkUnique(known, "name", func(h *Host) string { return NodeName(h.Host, h.Facts) })
	b.checkUnique(known, "machine ID", func(h *Host) string { return h.Facts.MachineID })
	for _, host := range b.Hosts.Where(func(h *Host) bool { return h.Installs() || Has[Upgrade](h) }) {
		for _, err := range host.unfit() {
			b.refuseHost(host, err)
		}
	}
	b.checkMovedAddresses()
	b.checkFlannel()
	b.checkControlPlaneLeads()
}

func (b *builder) refuseHost(host *Host, err error) {
	b.Refused = true
	b.Failures = append(b.Failures, Failure{Subject: HostSubject(host.Host), Phase: "preflight", Err: err})
}

// checkClocks compares the hosts with each other. The clock of the machine that runs nodectl doesn't matter.
func (b *builder) checkClocks(hosts Hosts) {
	var skews []time.Duration
	for _, host := range hosts {
		skews = append(skews, host.Facts.ClockSkew)
	}
	slices.Sort(skews)
	for _, host := range hosts {
		if off := host.Facts.ClockSkew - skews[len(skews)/2]; off.Abs() > maxClockSkew {
			b.refuseHost(host, fmt.Errorf("its clock is %s away from the clocks of the other hosts: set up time synchronisation", off.Abs().Round(time.Second)))
		}
	}
}

func (b *builder) checkUnique(hosts Hosts, what string, valueOf func(*Host) string) {
	seen := map[string]*Host{}
	for _, host := range hosts {
		value := valueOf(host)
		if first := seen[value]; first != nil && value != "" && (host.Installs() || first.Installs()) {
			b.refuseHost(host, fmt.Errorf("its %s, %s, is also that of host %s", what, value, first.Name))
		}
		seen[value] = host
	}
}
