package host

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/systemd"
)

// inspectSystem fills in the facts that only provisioning needs.
func (s *Snapshot) inspectSystem() error {
	facts := s.Facts
	for _, address := range s.listedAddresses() {
		facts.Addresses = append(facts.Addresses, address.Addr().String())
	}
	facts.APIServer = config.CanonicalAddress(ServerOf(s.Report["upstream"]).Hostname())
	if s.arch() == "" {
		s.BlockInstall("its architecture, %s, is neither amd64 nor arm64", strings.TrimSpace(s.Report["arch"]))
	}
	facts.System.CNIFiles = strings.FieldsFunc(s.Report["cni-files"], func(r rune) bool { return r == '\n' })
	return s.readClock()
}

// BlockInstall notes a reason why the host can't be installed or upgraded.
func (s *Snapshot) BlockInstall(format string, args ...any) {
	s.Facts.Block(plan.BlocksInstall, fmt.Errorf(format, args...))
}

func (s *Snapshot) arch() string {
	return map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[strings.TrimSpace(s.Report["arch"])]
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
