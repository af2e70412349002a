package kubeadm

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
)

// installKind returns the kind of document that describes a member: the one for init, or the one for join.
// Only init writes super-admin.conf, but an administrator may have moved it away.
func (k *kubeadm) installKind() string {
	alone := len(k.Controllers()) == 1 && !strings.Contains(k.Report["etcd-manifest"], "--initial-cluster-state=existing")
	if k.Facts.Controller && (k.Report.Has("super-admin") || alone) {
		return initConfiguration
	}
	return joinConfiguration
}

// checkNodeDocument compares the host with its InitConfiguration or JoinConfiguration. Their other
// fields only tell kubeadm how to go about the install, and leave nothing on the host to compare.
func (k *kubeadm) checkNodeDocument() error {
	kind := k.installKind()
	doc, flags := ofKind(k.Cluster.Kubeadm.Config, kind), argv.Parse(k.kubelet.Command())
	var failures []error
	check := func(have string, plain func(string) string, path ...string) {
		if want := document.Text(doc, path...); want != "" && have != "" && plain(want) != plain(have) {
			failures = append(failures, distro.Unchangeable(k.Cluster, kind+"."+strings.Join(path, "."), have, want))
		}
	}
	api := []string{"localAPIEndpoint"}
	if kind == joinConfiguration {
		api = []string{"controlPlane", "localAPIEndpoint"}
	}
	address, port, _ := net.SplitHostPort(k.ownAPI()) // A worker has neither.
	if !net.ParseIP(document.Text(doc, append(api, "advertiseAddress")...)).IsUnspecified() {
		check(address, plainName, append(api, "advertiseAddress")...)
	}
	check(port, plainName, append(api, "bindPort")...)
	if document.Get(doc, "nodeRegistration", "criSocket") != nil {
		check(k.socketInUse(), socketPath, "nodeRegistration", "criSocket")
	}
	args := keyed(argsList, document.Get(doc, "nodeRegistration", "kubeletExtraArgs"))
	for _, field := range document.Fields(args) {
		name, want := "--"+string(field), document.Texts(args, string(field))
		// nodectl edits the labels itself, and a flag in installFlags comes later and wins.
		if name != distro.NodeLabels && len(k.declared().Values(name)) == 0 && !slices.ContainsFunc(flags.Values(name), func(v string) bool { return document.Same(v, want[len(want)-1]) }) {
			setting := distro.SettingOf(kind+".nodeRegistration.kubeletExtraArgs."+string(field), flags.Value(name), field.Of(args))
			failures = append(failures, fmt.Errorf("%s, but kubeadm reads that only at the install: move the flag to `installFlags`", setting.Describe(k.Cluster)))
		}
	}
	return errors.Join(failures...)
}

// socketInUse returns the container runtime's socket as a member's kubelet has it, or nothing.
func (k *kubeadm) socketInUse() string {
	return cmp.Or(argv.Parse(k.kubelet.Command()).Value(runtimeEndpoint), document.Text(document.Parse(k.Report["kubelet-config"]), "containerRuntimeEndpoint"))
}

// socketPath returns a socket's path in one spelling.
func socketPath(socket string) string {
	return strings.NewReplacer("unix://", "", "/var/run/", "/run/").Replace(socket)
}
