package k0s

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/remote"
)

// Choose implements [distro.Describer].
func (*Distribution) Choose(cluster *config.Cluster, version string) {
	cluster.K0s = &config.K0s{Version: version}
}

// ControllerNames returns the controllers that hold a lease. k0s deletes no lease, so an old one is that of a controller that has left.
func (*Distribution) ControllerNames(ctx context.Context, api distro.Objects, controller *host.Snapshot) (names []string, err error) {
	const oldest = time.Hour
	var leases coordinationv1.LeaseList
	list, err := api.ReadPath(ctx, "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases")
	if err == nil {
		err = json.Unmarshal(list, &leases)
	}
	for _, lease := range leases.Items {
		name, isController := strings.CutPrefix(lease.Name, "k0s-ctrl-")
		if renewed := lease.Spec.RenewTime; isController && renewed != nil && controller.Facts.Clock.Sub(renewed.Time) < oldest {
			names = append(names, name)
		}
	}
	return names, err
}

// Describe implements [distro.Describer].
func (*Distribution) Describe(ctx context.Context, api distro.Objects, d *distro.Description) error {
	controllers := d.Controllers()
	d.K0s = &config.K0s{Version: d.Version, DynamicConfig: !slices.ContainsFunc(controllers, func(c *host.Snapshot) bool { return !hasDynamicConfig(c) })}
	if d.MixedVersions {
		d.K0s.Version = ""
		d.Notef("left out spec.k0s.version, so that no host is upgraded until you set it")
	}
	for _, m := range d.Members {
		describeHost(d, m)
	}
	doc, err := describeConfig(ctx, api, d)
	if !d.HoldsSecret("config", doc) {
		d.K0s.Config = d.Document("config", doc)
		return err
	}
	d.OmittedConfig = distro.NewSpeller().Document("config", doc)
	d.Notef("spec.k0s.config is commented out, because it may hold secrets. Without it the controllers keep their config, and a new one gets a copy. " +
		"To manage it, remove the comment signs and set its variables to the values on a controller")
	return err
}

func onHost(s *host.Snapshot) *k0s {
	return &k0s{Snapshot: s, service: serviceOf(s.Report)}
}

func describeHost(d *distro.Description, m distro.Member) {
	k, entry := onHost(m.Snapshot), m.Entry
	installed := k.installed()
	entry.Role, entry.KubeletRootDir = k.installedRole(), installed.Value("--kubelet-root-dir")
	entry.NoTaints = distro.IsTrue(installed.Value("--no-taints"))
	if k.dataDir() != k0sDataDir {
		entry.DataDir = k.dataDir()
	}
	if k.program() != "/usr/local/bin/k0s" {
		entry.K0sInstallPath = k.program()
	}
	flags := installed.Without("--enable-worker", "--single", "--no-taints", "--data-dir", "--kubelet-root-dir",
		k0sLabels, k0sTaints, k0sLogging, tokenFile, argv.KubeletExtraArgs)
	if k.configPath() == "/etc/k0s/k0s.yaml" {
		flags = flags.Without("--config")
	}
	if d.K0s.DynamicConfig {
		flags = flags.Without(dynamicConfig)
	}
	levels := distro.Items(installed.Values(k0sLogging))
	if !m.Wrote(k0sLogging) {
		levels = slices.DeleteFunc(levels, isDefaultLevel)
	}
	if len(levels) > 0 {
		flags = flags.With(k0sLogging, strings.Join(levels, ","))
	}
	entry.InstallFlags = d.Flags(m, "", flags)
	if kubelet := d.KubeletFlags(m, nestedPrefix, nested(installed)); len(kubelet) > 0 {
		entry.InstallFlags = append(entry.InstallFlags, argv.KubeletExtraArgs+"="+distro.ShellWord(strings.Join(kubelet, " ")))
	}
	if peer := document.Text(document.Parse(m.Report["k0s-config"]), ownSettings()[1]...); m.Facts.Nodeless && peer != entry.Address() && slices.Contains(m.Facts.Addresses, peer) {
		entry.PrivateAddress = peer
	}
	d.Environment(m, k.service, k.service.Environment())
}

// isDefaultLevel reports whether an item of --logging is one that k0s adds by itself.
func isDefaultLevel(item string) bool {
	return strings.HasSuffix(item, "=info") || strings.HasSuffix(item, "=1")
}

// describeConfig returns the config that all controllers have, or nothing if it has only defaults or they differ.
// A host's config is compared whole, so its defaults can't be left out one by one.
func describeConfig(ctx context.Context, api distro.Objects, d *distro.Description) (config.Document, error) {
	controllers := d.Controllers()
	first := onHost(controllers[0])
	text, err := first.Exec(ctx, remote.Command{Script: `exec "$k0s" config create --include-images`, Vars: host.Vars{"k0s": first.Report["k0s-program"]}})
	if err != nil {
		return nil, err
	}
	defaults, doc := document.Parse(text), sharedSettings(controllers, controllers[0], d.K0s.DynamicConfig)
	for _, other := range controllers[1:] {
		if differences := document.Differences("", doc, sharedSettings(controllers, other, d.K0s.DynamicConfig)); len(differences) > 0 {
			d.Notef("left out spec.k0s.config, because %s and %s differ in %s. Each controller keeps its config, and a new one gets a copy", first.Name, other.Name, differences[0].Name)
			return nil, nil
		}
	}
	written := false
	if d.K0s.DynamicConfig {
		if written, err = addClusterWide(ctx, api, doc, defaults, controllers); err != nil {
			return nil, err
		}
	}
	if !written && document.Includes(defaults, doc) {
		return nil, nil
	}
	return doc, nil
}

// sharedSettings returns the part of a controller's config that is in effect, without its own addresses.
// Of the certificate's names it keeps those that all controllers have, and that are not a controller's address.
func sharedSettings(controllers []*host.Snapshot, controller *host.Snapshot, dynamic bool) config.Document {
	doc, sans := specOf(document.Clone(document.Parse(controller.Report["k0s-config"]))), document.FieldOf("spec", "api", "sans")
	if dynamic {
		doc = withoutNulls(takeNodeSettings(doc))
	}
	names := document.Texts(doc, sans.Keys()...)
	for _, c := range controllers {
		listed := document.Texts(document.Parse(c.Report["k0s-config"]), sans.Keys()...)
		names = slices.DeleteFunc(names, func(name string) bool {
			return !slices.Contains(listed, name) || name == c.Address() || name == "127.0.0.1" || strings.HasPrefix(name, "fe80:") || slices.Contains(c.Facts.Addresses, name)
		})
	}
	for _, path := range append(ownSettings(), sans.Keys()) {
		document.FieldOf(path...).Set(doc, nil)
	}
	slices.Sort(names)
	document.AddTo(doc, names, sans.Keys()...)
	return doc
}

func withoutNulls(doc config.Document) config.Document {
	kept := config.Document{}
	for _, field := range document.Fields(doc) {
		field.Set(kept, field.Of(doc))
	}
	return kept
}

// addClusterWide adds the settings in the cluster's API that aren't defaults, or that nodectl wrote. It reports whether nodectl wrote any.
func addClusterWide(ctx context.Context, api distro.Objects, doc, defaults config.Document, controllers []*host.Snapshot) (bool, error) {
	record, err := distro.ReadObject(ctx, api, distro.RecordPath)
	if err != nil {
		return false, err
	}
	object, err := readClusterConfig(ctx, api)
	stored, written := specOf(document.Clone(object)), distro.WrittenFields(record, controllers)
	takeNodeSettings(stored)
	for _, field := range document.Fields(stored) {
		if slices.Contains(written, field) || !document.Same(field.Of(defaults), field.Of(stored)) {
			field.Set(doc, field.Of(stored))
		}
	}
	return len(written) > 0, err
}
