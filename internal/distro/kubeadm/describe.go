package kubeadm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// Choose implements [distro.Describer].
func (Distribution) Choose(cluster *config.Cluster, version string) {
	cluster.Kubeadm = &config.Kubeadm{Version: version}
}

// ControllerNames returns nothing, because each controller has a Node.
func (Distribution) ControllerNames(context.Context, distro.Objects, *host.Snapshot) ([]string, error) {
	return nil, nil
}

// Describe implements [distro.Describer].
func (Distribution) Describe(ctx context.Context, api distro.Objects, d *distro.Description) error {
	s := &storage{api: api, objects: map[string]config.Document{}}
	if err := s.read(ctx); err != nil {
		return err
	}
	docs := []config.Document{s.document(clusterConfiguration), s.document(kubeletConfiguration), s.document(proxyConfiguration)}
	switch dir := otherCertificatesDir(docs[0]); dir {
	case "":
	case "/etc/kubernetes/ssl":
		return errors.New("this is Kubespray's cluster, whose installation nodectl doesn't take over: to manage its labels and hosts, run nodectl import INVENTORY")
	default:
		return fmt.Errorf("its certificatesDir is %s, and nodectl takes over only a cluster with %s: to manage its labels, run nodectl import", dir, pki)
	}
	survey := &survey{Description: d, stored: settingsOf(docs...), differing: map[document.Field][]string{}}
	survey.written = distro.WrittenFields(s.objects[distro.RecordPath], d.Controllers())
	survey.own = declaredSettings(&config.Kubeadm{Config: docs})
	endpointField.Set(survey.own, nil)
	d.Kubeadm = &config.Kubeadm{Version: d.Version, Endpoint: document.Text(docs[0], "controlPlaneEndpoint")}
	for _, m := range d.Members {
		survey.hosts = append(survey.hosts, member{m, &kubeadm{Snapshot: m.Snapshot, kubelet: m.Report.Unit(distro.KubeletUnit)}})
	}
	socket := survey.shared(member.socket)
	for _, m := range survey.hosts {
		survey.describeHost(m, socket)
		survey.compareKubelet(m)
		survey.compareControlPlane(ctx, m)
	}
	survey.describeEndpoint()
	survey.describeSettings()
	survey.describeNodeDocuments(socket)
	return nil
}

// survey finds the settings that a file for a running cluster can declare.
type survey struct {
	*distro.Description
	hosts []member
	// stored is all the cluster's settings, and own those of them that a file could declare.
	stored, own config.Document
	// written are the fields that nodectl wrote. A file must declare them, or they return to their defaults.
	written []document.Field
	// differing names, for each field, the hosts that don't have its stored value.
	differing map[document.Field][]string
}

type member struct {
	distro.Member
	k *kubeadm
}

// socket returns the container runtime's socket, in one spelling.
func (m member) socket() string {
	return "unix://" + socketPath(cmp.Or(m.k.socketInUse(), defaultSocket))
}

// shared returns the value that the hosts have in common, or nothing if they differ. Hosts with no value don't count.
func (s *survey) shared(valueOf func(member) string) (shared string) {
	for _, m := range s.hosts {
		value := valueOf(m)
		if shared = cmp.Or(shared, value); value != "" && value != shared {
			return ""
		}
	}
	return shared
}

func (s *survey) describeHost(m member, sharedSocket string) {
	entry := m.Entry
	if entry.Role = config.Worker; m.Facts.Controller {
		entry.Role = config.Controller
		if !plan.RepelsPods(entry.Values) {
			entry.Role, entry.NoTaints = config.ControllerWorker, true
		}
	}
	byKubeadm := []string{"--bootstrap-kubeconfig", "--kubeconfig", "--config", "--pod-infra-container-image"}
	if sharedSocket != "" || m.socket() == defaultSocket {
		byKubeadm = append(byKubeadm, runtimeEndpoint)
	}
	entry.InstallFlags = s.KubeletFlags(m.Member, "", argv.Parse(m.k.kubelet.Command()).Without(slices.DeleteFunc(byKubeadm, m.Wrote)...))

	// A file's variables also go to containerd and the control plane, so the kubelet's alone can't be declared.
	s.Environment(m.Member, m.k.kubelet, nil)
	for _, name := range slices.Sorted(maps.Keys(m.k.kubelet.Environment())) {
		if _, declared := entry.Environment[name]; !declared && !strings.HasPrefix(name, "KUBELET_") {
			m.Notef("left out the kubelet's environment variable %s; new hosts get it only from `environment`", name)
		}
	}
	s.written = document.Union(s.written, distro.ParseFields(m.Report["settings"]))
}

// compareKubelet finds the fields in which a host's kubelet differs from the stored settings.
func (s *survey) compareKubelet(m member) {
	have := config.Document{kubeletConfiguration: document.Parse(m.Report["kubelet-config"])}
	var edited []string
	for _, field := range document.Union(document.Fields(have), document.Fields(s.own)) {
		if !field.In(kubeletConfiguration) || sameValue(field, field.Of(have), field.Of(s.stored)) {
			continue
		}
		s.differing[field] = append(s.differing[field], m.Name)
		if value := field.Of(have); value != nil && !isDefault(field, value, s.stored) || value == nil && !isDefault(field, field.Of(s.stored), s.stored) {
			edited = append(edited, strings.Join(field.Keys()[1:], "."))
		}
	}
	if len(edited) > 0 {
		m.Notef("%s differs from the cluster's stored settings in %s. %s", kubeletConfigFile, strings.Join(edited, ", "), lostInAnUpgrade)
	}
}

const lostInAnUpgrade = "An upgrade writes that file again: to keep the difference, declare it in spec.kubeadm.config, as a setting or with patches."

// compareControlPlane finds the fields in which a controller's manifests and certificates differ from the stored settings.
func (s *survey) compareControlPlane(ctx context.Context, m member) {
	if !m.Facts.Controller {
		return
	}
	for _, field := range document.Fields(s.own) {
		if !m.k.has(field, field.Of(s.own)) {
			s.differing[field] = append(s.differing[field], m.Name)
		}
	}
	for _, p := range parts() {
		switch edits, err := m.k.handEdits(ctx, p, s.stored); {
		case err != nil:
			m.Notef("%s couldn't be checked for edits that an upgrade would lose: run `kubeadm upgrade diff` there", p.manifestPath())
		case edits != "":
			m.Notef("%s differs from the cluster's stored settings in %s. %s", p.manifestPath(), edits, lostInAnUpgrade)
		}
	}
}

// has reports whether a controller's manifests and certificates have a field's value, if they have such a field at all.
func (k *kubeadm) has(field document.Field, value any) bool {
	for _, c := range namedCertificates() {
		if field.In(c.list...) {
			_, names, _ := namesIn(k.Report[certificateSections+" pki/"+c.file+".crt"]) // An unreadable one has no names.
			return slices.Contains(names, field.Keys()[len(c.list)])
		}
	}
	for _, p := range parts() {
		pod := parsePod(k.manifest(p))
		if pod == nil && field.In(p.section...) {
			return false
		}
		if pod == nil {
			continue
		}
		if have, inPod := p.valueIn(pod, field); inPod {
			return sameValue(field, have, value)
		}
	}
	return true
}

// handEdits names what a part's manifest has otherwise than kubeadm would write it from the stored settings. It gives no values, which may be secret.
func (k *kubeadm) handEdits(ctx context.Context, p part, stored config.Document) (string, error) {
	pod := parsePod(k.manifest(p))
	if pod == nil {
		return "", nil
	}
	proxies, _ := withProxies(variablesOf(pod), nil, nil)
	manifest, err := (&reconfiguration{kubeadm: k, want: stored}).render(ctx, p, pod, proxies)
	if err != nil {
		return "", err
	}
	plain := parsePod(manifest)
	edits := distro.FlagNames(slices.Concat(distro.DifferingFlags(flagsOf(pod), flagsOf(plain)), distro.DifferingFlags(flagsOf(plain), flagsOf(pod))))
	edits = slices.DeleteFunc(edits, func(name string) bool { return !strings.HasPrefix(name, "--") })
	plain.Spec.Containers[0].Command, plain.Spec.Containers[0].Args = pod.Spec.Containers[0].Command, pod.Spec.Containers[0].Args
	if have, want := forDiff(k.Cluster, pod, plain); have != want {
		edits = append(edits, "fields outside the command")
	}
	return strings.Join(edits, ", "), nil
}

// describeEndpoint names the local balancer or the virtual IP that nodectl has set up, in place of the endpoint that follows from it.
func (s *survey) describeEndpoint() {
	spec := s.Kubeadm
	name, port, _ := net.SplitHostPort(spec.Endpoint) // One of nodectl's has a port.
	switch held := s.Members[0].Facts.Endpoint.Services.VirtualIPs; {
	case spec.Endpoint == config.LocalEndpoint:
		spec.Endpoint, spec.LocalBalancer = "", new(true)
	case slices.Contains(held, name):
		if spec.VirtualIP = name; port == "6443" {
			spec.Endpoint = ""
		}
	case len(held) > 0:
		spec.VirtualIP = held[0]
	}
}

// describeSettings declares the stored settings that aren't defaults, that all hosts have, and that aren't secret.
func (s *survey) describeSettings() {
	declared := config.Document{}
	for _, field := range document.Fields(s.own) {
		switch value, hosts := field.Of(s.own), s.differing[field]; {
		case slices.Contains(s.written, field):
			field.Set(declared, value)
		case isDefault(field, value, s.stored), field.In(kubeletConfiguration, "registerWithTaints"): // Those are the hosts' install taints.
		case s.HoldsSecret(field.String(), value):
			s.Notef("left out %s, which may hold a secret; the cluster keeps it", field)
		case len(hosts) > 0:
			s.Notef("left out %s, because its stored value isn't in use on %s", field, plan.Some(hosts, 5))
		default:
			field.Set(declared, value)
		}
	}
	s.Name = document.Text(declared, clusterConfiguration, "clusterName")
	// Without a version, the documents are read as v1beta4 from Kubernetes 1.31 on.
	if declared[clusterConfiguration] != nil && strings.HasPrefix(s.Version, "v1.30.") {
		document.Put(declared, "kubeadm.k8s.io/v1beta3", clusterConfiguration, "apiVersion")
	}
	for _, kind := range []string{clusterConfiguration, kubeletConfiguration, proxyConfiguration} {
		if declared[kind] != nil {
			s.add(kind, document.Clone(documentOf(declared, kind)))
		}
	}
}

// describeNodeDocuments declares the runtime's socket and the API's port, if all hosts have the same and it isn't the default.
func (s *survey) describeNodeDocuments(socket string) {
	port, _ := strconv.Atoi(s.shared(func(m member) string {
		_, port, _ := net.SplitHostPort(m.k.ownAPI()) // A worker has none.
		return port
	}))
	for _, path := range [][]string{{initConfiguration, "localAPIEndpoint", "bindPort"}, {joinConfiguration, "controlPlane", "localAPIEndpoint", "bindPort"}} {
		doc := config.Document{}
		if socket != "" && socket != defaultSocket {
			document.Put(doc, socket, "nodeRegistration", "criSocket")
		}
		if port != 0 && port != 6443 {
			document.Put(doc, port, path[1:]...)
		}
		if len(doc) > 0 {
			s.add(path[0], doc)
		}
	}
}

func (s *survey) add(kind string, doc config.Document) {
	doc["kind"] = kind
	s.Kubeadm.Config = append(s.Kubeadm.Config, s.Document(kind, doc))
}
