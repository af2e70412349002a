package host

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/systemd"
)

// inspectSystem fills in the facts that only provisioning needs.
func (s *Snapshot) inspectSystem() error {
	facts := s.Facts
	facts.Addresses = s.addresses("")
	facts.APIServer = ServerOf(s.Report["upstream"]).Hostname()
	if s.arch() == "" {
		s.BlockInstall("its architecture, %s, is neither amd64 nor arm64", strings.TrimSpace(s.Report["arch"]))
	}
	if s.PrivateInterface != "" && len(s.addresses(s.PrivateInterface)) == 0 {
		s.BlockInstall("privateInterface %s has no address", s.PrivateInterface)
	}
	if s.PrivateAddress != "" && !slices.Contains(facts.Addresses, s.PrivateAddress) {
		s.BlockInstall("privateAddress %s is on none of its interfaces", s.PrivateAddress)
	}
	return s.readClock()
}

// BlockInstall notes a reason why the host can't be installed or upgraded.
func (s *Snapshot) BlockInstall(format string, args ...any) {
	s.Facts.Block(plan.BlocksInstall, fmt.Errorf(format, args...))
}

func (s *Snapshot) arch() string {
	return map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[strings.TrimSpace(s.Report["arch"])]
}

// addresses returns the IP addresses of one interface, or of all if device is empty. IPv4 comes first.
func (s *Snapshot) addresses(device string) []string {
	var v4, v6 []string
	for line := range strings.Lines(s.Report["addresses"]) {
		// 2: eth0    inet 192.0.2.1/24 ...
		fields := strings.Fields(line)
		if len(fields) < 4 || device != "" && fields[1] != device {
			continue
		}
		if address, _, _ := strings.Cut(fields[3], "/"); fields[2] == "inet" {
			v4 = append(v4, address)
		} else {
			v6 = append(v6, address)
		}
	}
	return append(v4, v6...)
}

// ClusterAddress returns the address that the file chooses for cluster traffic, or nothing.
func (s *Snapshot) ClusterAddress() string {
	if s.PrivateAddress != "" || s.PrivateInterface == "" {
		return s.PrivateAddress
	}
	// A member keeps its address if the interface has it, because the interface may also hold a floating address.
	switch own := s.addresses(s.PrivateInterface); {
	case s.Facts.State != plan.Member:
		return s.otherAddress(s.PrivateInterface, cmp.Or(own...))
	case slices.Contains(own, cmp.Or(s.NodeIP, s.Address())):
		return s.NodeIP
	default:
		return cmp.Or(own...)
	}
}

// otherAddress returns an IPv4 address of the interface that SSH doesn't use, or else otherwise.
func (s *Snapshot) otherAddress(device, otherwise string) string {
	for _, address := range s.addresses(device) {
		if address != s.Address() && !strings.Contains(address, ":") {
			return address
		}
	}
	return otherwise
}

// GuessedClusterAddress returns an address on the interface that routes to a private network, or else has the default route.
func (s *Snapshot) GuessedClusterAddress() string {
	var private, byDefault string
	for line := range strings.Lines(s.Report["routes"]) {
		fields := strings.Fields(line)
		at := slices.Index(fields, "dev")
		if at < 0 || at+1 == len(fields) {
			continue
		}
		if slices.ContainsFunc(fields, isPrivate) {
			private = cmp.Or(private, fields[at+1])
		} else if fields[0] == "default" {
			byDefault = cmp.Or(byDefault, fields[at+1])
		}
	}
	if device := cmp.Or(private, byDefault); device != "" {
		return s.otherAddress(device, "")
	}
	return ""
}

func isPrivate(text string) bool {
	text, _, _ = strings.Cut(text, "/")
	address, err := netip.ParseAddr(text)
	return err == nil && address.IsPrivate()
}

// CheckPorts blocks an install for each of these ports that is in use.
func (s *Snapshot) CheckPorts(ports ...int) {
	for _, port := range ports {
		for line := range strings.Lines(s.Report["listening"]) {
			// 0: 0100007F:192B 00000000:0000 0A ...
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == "0A" && strings.HasSuffix(fields[1], fmt.Sprintf(":%04X", port)) {
				s.BlockInstall("port %d is in use", port)
				break
			}
		}
	}
}

// HasSwap reports whether swap is on, which is when /proc/swaps has more than its heading.
func (s *Snapshot) HasSwap() bool {
	return strings.Count(strings.TrimSpace(s.Report["swaps"]), "\n") > 0
}

// IsLike reports whether the system is one of these, or derives from one.
func (s *Snapshot) IsLike(systems ...string) bool {
	id, _ := systemd.Variable(s.Report["os-release"], "ID")
	like, _ := systemd.Variable(s.Report["os-release"], "ID_LIKE")
	return slices.ContainsFunc(strings.Fields(cmp.Or(s.OS, id+" "+like)), func(name string) bool { return slices.Contains(systems, name) })
}

// readClock compares the host's clock with this machine's. It must run right after the reply, or the delay counts as skew.
func (s *Snapshot) readClock() error {
	seconds, err := strconv.ParseInt(strings.TrimSpace(s.Report["clock"]), 10, 64)
	if err != nil {
		return fmt.Errorf("reading the host's clock: %w", err)
	}
	s.Facts.Clock = time.Unix(seconds, 0)
	s.Facts.ClockSkew = time.Until(s.Facts.Clock)
	return nil
}
