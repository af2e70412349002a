package plan

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/version"
)

// The first versions of Kubernetes that refuse cgroup v1, and containerd 1.x.
const (
	firstWithoutCgroupV1    = "1.35"
	firstWithoutContainerd1 = "1.38"
)

var notInNodeName = regexp.MustCompile(`[^a-z0-9]+`)

// System is what an install or upgrade needs to know about a host's operating system.
type System struct {
	// CgroupV1Fix is set on a host with cgroup v1 that the file doesn't allow. It says how to allow it.
	CgroupV1Fix string
	// Containerd is the version that a new host has, or that its repositories offer. It is empty if that is unknown or doesn't matter.
	Containerd string
	// BringsRuntime is set if the distribution's program has the container runtime in it.
	BringsRuntime bool
	// BootSwap names what would turn swap on at the next boot, if the kubelet would refuse that.
	BootSwap string
	// CNIFiles are the names in [CNIDir] on a new host. OwnCNIConfig is the name that the distribution writes there, if any.
	CNIFiles     []string
	OwnCNIConfig string
}

// ValidNodeName reports whether a kubelet can register with a name. The name is also the value of a label, which is shorter.
func ValidNodeName(name string) bool {
	return len(content.IsDNS1123Subdomain(name))+len(content.IsLabelValue(name)) == 0
}

// unfit returns the reasons why the host's kubelet wouldn't run at the version that it is about to get.
func (h *Host) unfit() (errs []error) {
	if h.Facts.Nodeless {
		return nil
	}
	if name := NodeName(h.Host, h.Facts); h.Installs() && !ValidNodeName(name) {
		example := notInNodeName.ReplaceAllString(shortName(name), "-")
		example = strings.Trim(example[:min(len(example), content.LabelValueMaxLength)], "-")
		errs = append(errs, fmt.Errorf("%q can't be a Node's name, which has at most 63 letters, digits, dashes and dots: give the host another, such as `hostname: %s`", name, example))
	}
	wanted, err := version.ParseGeneric(h.Version)
	if err != nil {
		return errs // The host keeps its version, or brings its own program.
	}
	if fix := h.Facts.System.CgroupV1Fix; fix != "" && wanted.AtLeast(version.MustParseGeneric(firstWithoutCgroupV1)) {
		errs = append(errs, fmt.Errorf("it uses cgroup v1, which Kubernetes %s refuses: boot it with systemd.unified_cgroup_hierarchy=1, or %s", h.Version, fix))
	}
	if have := h.containerd(); !ContainerdFits(have, h.Version) {
		errs = append(errs, fmt.Errorf("containerd %s is too old for Kubernetes %s: install %s or later, such as the containerd.io package of Docker's repository", have, h.Version, oldestContainerd(wanted)))
	}
	return errs
}

// containerd returns the version that the host will use, or nothing. A member's is taken from its Node, which keeps the probe quick.
func (h *Host) containerd() string {
	if h.isMember() && h.Node != nil && !h.Facts.System.BringsRuntime {
		if running, found := strings.CutPrefix(h.Node.Status.NodeInfo.ContainerRuntimeVersion, "containerd://"); found {
			return running
		}
	}
	return h.Facts.System.Containerd
}

// ContainerdFits is false only if a version of containerd is known to be too old for a version of Kubernetes.
func ContainerdFits(containerd, kubernetes string) bool {
	have, err := version.ParseGeneric(containerd)
	wanted, wantedErr := version.ParseGeneric(kubernetes)
	return err != nil || wantedErr != nil || have.AtLeast(oldestContainerd(wanted))
}

func oldestContainerd(kubernetes *version.Version) *version.Version {
	if kubernetes.AtLeast(version.MustParseGeneric(firstWithoutContainerd1)) {
		return version.MustParseGeneric("2.0.0") // It is the first that tells the kubelet its cgroup driver.
	}
	return version.MustParseGeneric("1.6.0") // It is the first with the v1 runtime interface.
}

// systemLines say how an install deals with what it found on the host.
func (h *Host) systemLines() (lines []Line) {
	if choice, network := h.Facts.Choice, h.Facts.Network; choice != nil && choice.Pinned && len(choice.Addresses) > len(network.Named) && len(network.Flag) == 0 {
		lines = append(lines, line("", "use the address %s", strings.ReplaceAll(JoinAddresses(choice.Addresses), ",", " and ")))
	}
	if source := h.Facts.System.BootSwap; source != "" {
		lines = append(lines, line(Add, "turn swap off before the kubelet starts, because %s turns it on at boot", source))
	}
	for _, path := range h.SetAside {
		lines = append(lines, line(Update, "rename %[1]s to %[1]s.before-nodectl, because it would win over the cluster's network plugin", path).
			asking("sets aside an earlier network config on %s"))
	}
	return lines
}
