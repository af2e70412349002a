package distro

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
func (m *Machine) inspectSystem() (err error) {
	facts := m.Facts
	facts.Addresses = m.addresses("")
	facts.APIServer = serverOf(m.report["upstream"]).Hostname()
	if m.arch() == "" {
		m.obstacle("its architecture, %s, is neither amd64 nor arm64", strings.TrimSpace(m.report["arch"]))
	}
	if m.PrivateInterface != "" && len(m.addresses(m.PrivateInterface)) == 0 {
		m.obstacle("privateInterface %s has no address", m.PrivateInterface)
	}
	if m.PrivateAddress != "" && !slices.Contains(facts.Addresses, m.PrivateAddress) {
		m.obstacle("privateAddress %s is on none of its interfaces", m.PrivateAddress)
	}
	facts.StaleFiles, err = m.staleFiles()
	return err
}

func (m *Machine) obstacle(format string, args ...any) {
	m.Facts.Block(plan.BlocksInstall, fmt.Errorf(format, args...))
}

func (m *Machine) arch() string {
	return map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[strings.TrimSpace(m.report["arch"])]
}

// addresses lists those of one interface, or of all, IPv4 first.
func (m *Machine) addresses(device string) []string {
	var v4, v6 []string
	for line := range strings.Lines(m.report["addresses"]) {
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

// privateAddress is the address that the file chooses for cluster traffic, if it does.
func (m *Machine) privateAddress() string {
	if m.PrivateAddress != "" || m.PrivateInterface == "" {
		return m.PrivateAddress
	}
	// On a member the interface may also hold a floating address, so whatever fits it already stays.
	switch own := m.addresses(m.PrivateInterface); {
	case m.Facts.State != plan.Member:
		return m.otherAddress(m.PrivateInterface, cmp.Or(own...))
	case slices.Contains(own, cmp.Or(m.nodeIP, m.Address())):
		return m.nodeIP
	default:
		return cmp.Or(own...)
	}
}

// otherAddress prefers an IPv4 address of the interface other than the one that SSH comes in by.
func (m *Machine) otherAddress(device, otherwise string) string {
	for _, address := range m.addresses(device) {
		if address != m.Address() && !strings.Contains(address, ":") {
			return address
		}
	}
	return otherwise
}

// guessedPrivateAddress is on the interface that routes to a private network, or else by default.
func (m *Machine) guessedPrivateAddress() string {
	var private, byDefault string
	for line := range strings.Lines(m.report["routes"]) {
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
		return m.otherAddress(device, "")
	}
	return ""
}

func isPrivate(text string) bool {
	text, _, _ = strings.Cut(text, "/")
	address, err := netip.ParseAddr(text)
	return err == nil && address.IsPrivate()
}

// checkPorts notes each of the ports that something listens on.
func (m *Machine) checkPorts(ports ...int) {
	for _, port := range ports {
		for line := range strings.Lines(m.report["listening"]) {
			// 0: 0100007F:192B 00000000:0000 0A ...
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == "0A" && strings.HasSuffix(fields[1], fmt.Sprintf(":%04X", port)) {
				m.obstacle("port %d is in use", port)
				break
			}
		}
	}
}

// swaps reports whether /proc/swaps has more than its heading.
func (m *Machine) swaps() bool { return strings.Count(strings.TrimSpace(m.report["swaps"]), "\n") > 0 }

// isLike reports whether the system is one of these, or derives from one.
func (m *Machine) isLike(systems ...string) bool {
	id, _ := systemd.Variable(m.report["os-release"], "ID")
	like, _ := systemd.Variable(m.report["os-release"], "ID_LIKE")
	return slices.ContainsFunc(strings.Fields(cmp.Or(m.OS, id+" "+like)), func(name string) bool { return slices.Contains(systems, name) })
}

// readClock must follow the reply at once, since any wait would pass for skew.
func (m *Machine) readClock() error {
	seconds, err := strconv.ParseInt(strings.TrimSpace(m.report["clock"]), 10, 64)
	if err != nil {
		return fmt.Errorf("reading the host's clock: %w", err)
	}
	m.Facts.ClockSkew = time.Until(time.Unix(seconds, 0))
	return nil
}
