package host

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// Direct returns the addresses that nodectl adds to NO_PROXY.
func (h *Host) Direct() []string {
	if direct := h.direct.Load(); direct != nil {
		return *direct
	}
	return nil
}

// SetDirect sets the addresses that nodectl adds to NO_PROXY.
func (h *Host) SetDirect(entries []string) { h.direct.Store(&entries) }

// Env returns the environment of the host's services and scripts: the file's, with [Host.Direct] added.
// Programs differ in which spelling of NO_PROXY they read, so both are set.
func (h *Host) Env() map[string]string {
	direct := h.Direct()
	if len(direct) == 0 {
		return h.Environment
	}
	env := maps.Clone(h.Environment)
	for name, other := range map[string]string{"NO_PROXY": "no_proxy", "no_proxy": "NO_PROXY"} {
		entries := strings.FieldsFunc(cmp.Or(h.Environment[name], h.Environment[other]), func(r rune) bool { return r == ',' })
		for _, entry := range direct {
			// curl takes * for all hosts only if it stands alone.
			if !slices.Contains(entries, entry) && !slices.Contains(entries, "*") {
				entries = append(entries, entry)
			}
		}
		env[name] = strings.Join(entries, ",")
	}
	return env
}

// Subnets returns the subnets that the host has an address in.
func (s *Snapshot) Subnets() []netip.Prefix {
	var subnets []netip.Prefix
	for field := range strings.FieldsSeq(s.Report["addresses"]) {
		if prefix, err := netip.ParsePrefix(field); err == nil {
			subnets = append(subnets, prefix.Masked())
		}
	}
	return subnets
}
