package kubeadm

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const (
	// verifiedMinor starts the versions of kubeadm whose control-plane phase upgrade.sh is known to match.
	// TestAnUpgradeEqualsKubeadms must pass with another minor version before that is added.
	verifiedMinor = "v1.34."
	// firstWithPreflightPhases is the first kubeadm that can run the preflight of both verbs alone, with a config.
	firstWithPreflightPhases = "1.32.0"

	// The verbs of `kubeadm upgrade`. Each has a section of that name in the UpgradeConfiguration.
	verbApply, verbNode = "apply", "node"

	preflightPhase, controlPlanePhase = "preflight", "control-plane"
	pullCheck                         = "ImagePull"

	// The values of pull.sh's variable pull.
	mustPull, tryPull = "must", "try"
)

// upgrade is what `kubeadm upgrade` is to do on one host. For a plain restart, it has no verb.
type upgrade struct {
	*kubeadm
	verb, version string
	// config is the UpgradeConfiguration.
	config config.Document
}

// upgradeFor adds the patches that the host was installed with to the file's UpgradeConfiguration, because kubeadm would drop them.
func (k *kubeadm) upgradeFor(ctx context.Context, job distro.Job) (*upgrade, error) {
	u := &upgrade{kubeadm: k, version: job.Version, config: k.userDocument(upgradeConfiguration)}
	if job.Version == "" {
		return u, nil
	}
	if u.verb = verbNode; job.First {
		u.verb = verbApply
	}
	dir, err := k.installPatches(ctx)
	document.PutDefault(u.config, dir, u.verb, "patches", "directory")
	return u, err
}

// installPatches returns the directory of patches that the file names for this host's install, if any.
// A controller may have been installed by init or by join, so it takes the first of the two that it has.
func (k *kubeadm) installPatches(ctx context.Context) (string, error) {
	dirs := []string{patchesDir(k.Cluster.Kubeadm, joinConfiguration), patchesDir(k.Cluster.Kubeadm, initConfiguration)}
	if !k.Facts.Controller || dirs[0] == dirs[1] {
		return dirs[0], nil
	}
	if controllers := k.Controllers(); len(controllers) > 0 && controllers[0].Host == k.Host {
		slices.Reverse(dirs)
	}
	found, err := k.Exec(ctx, remote.Command{Script: `for dir; do if [ -d "$dir" ]; then echo "$dir"; break; fi; done`, Args: dirs})
	return cmp.Or(found, dirs[0]), err // If it has neither, kubeadm reports the missing directory.
}

func (u *upgrade) skips(phase string) bool {
	return slices.Contains(document.Texts(u.config, u.verb, "skipPhases"), phase)
}

// option returns a field of the verb's section as text, which is empty if it is not set.
func (u *upgrade) option(name string) string { return document.Text(u.config, u.verb, name) }

// replacesControlPlane reports whether upgrade.sh does the work of kubeadm's control-plane phase.
// kubeadm does it itself wherever the two might differ.
func (u *upgrade) replacesControlPlane() bool {
	stored := u.Stored()
	switch {
	case !strings.HasPrefix(u.version, verifiedMinor), !u.Facts.Controller, stored == nil, stored.Want == nil, u.ownAPI() == "":
		return false
	case u.skips(controlPlanePhase), u.option("dryRun") == "true", document.Get(u.config, "timeouts", "upgradeManifests") != nil:
		return false
	case u.Facts.ExternalCA: // `kubeadm init phase` then wants files that only the first controller has.
		return false
	case document.Text(stored.Want, clusterConfiguration, "featureGates", "RootlessControlPlane") == "true": // A dry run leaves out the users.
		return false
	}
	return !u.hasLocalEtcd() || hasVersionTag(u.Report["etcd-manifest"])
}

func (u *upgrade) hasLocalEtcd() bool {
	return document.Get(u.Stored().Want, clusterConfiguration, "etcd", "external") == nil
}

// hasVersionTag reports whether a manifest's image is etcd, with a version as its tag.
func hasVersionTag(manifest string) bool {
	pod := parsePod(manifest)
	if pod == nil {
		return false
	}
	image, _, _ := strings.Cut(pod.Spec.Containers[0].Image, "@")
	tag, isEtcd := strings.CutPrefix(path.Base(image), "etcd:")
	_, err := version.ParseSemantic(tag)
	return isEtcd && err == nil && !strings.HasPrefix(tag, "v")
}

// vars returns the restart script's variables for the upgrade.
func (u *upgrade) vars() host.Vars {
	vars := host.Vars{
		"verb": u.verb, "version": "", "config": "", "kubeconfig": kubeletKubeconfig, "node": strings.ToLower(u.Facts.NodeName),
		"phase_config": "", "pull": "", "upgrades_etcd": "", "renews": "",
	}
	if u.Facts.Controller {
		vars["kubeconfig"] = adminKubeconfig
	}
	if u.verb == verbApply {
		vars["version"] = u.version
	}
	doc := document.Clone(u.config)
	if u.replacesControlPlane() {
		document.AddTo(doc, []string{preflightPhase, controlPlanePhase}, u.verb, "skipPhases")
		vars["phase_config"], vars["pull"] = u.phaseConfig(), u.pull()
		vars["upgrades_etcd"] = host.Bool(u.hasLocalEtcd() && u.option("etcdUpgrade") != "false")
		vars["renews"] = host.Bool(u.option("certificateRenewal") != "false")
	}
	if len(doc) > 2 { // It has more than its kind and version.
		vars["config"] = document.Render(doc)
	}
	return vars
}

// phaseConfig returns the config with which `kubeadm init phase` describes this controller after the upgrade.
func (u *upgrade) phaseConfig() string {
	node, shared := u.phaseDocuments(u.Stored().Want, u.version, document.Text(u.config, u.verb, "patches", "directory"))
	document.Put(node, u.runningCRISocket(), "nodeRegistration", "criSocket")
	for _, name := range []string{"imagePullPolicy", "imagePullSerial"} {
		if value := document.Get(u.config, u.verb, name); value != nil {
			document.Put(node, value, "nodeRegistration", name)
		}
	}
	return document.Render(node, shared)
}

// pull tells pull.sh whether to pull the images, and whether that must succeed.
func (u *upgrade) pull() string {
	switch {
	case u.skips(preflightPhase):
		return ""
	case u.ignores(pullCheck, upgradeConfiguration, u.verb):
		return tryPull
	}
	return mustPull
}

// CheckUpgrade implements [distro.UpgradeChecker].
func (k *kubeadm) CheckUpgrade(ctx context.Context, job distro.Job) error {
	u, err := k.upgradeFor(ctx, job)
	if err != nil || u.skips(preflightPhase) {
		return err
	}
	vars := host.Vars{"config": "", "phase_config": "", "pull": ""}
	if u.verb == verbNode && u.replacesControlPlane() && !k.runtimeMayChange() {
		vars["phase_config"], vars["pull"] = u.phaseConfig(), u.pull()
	}
	args := u.oldPreflight()
	if version.MustParseGeneric(u.version).AtLeast(version.MustParseGeneric(firstWithPreflightPhases)) {
		args, vars["config"] = u.preflight()
	}
	if u.verb == verbApply { // `upgrade node phase preflight` has no such flag, and takes the right file by itself.
		args = append(args, "--kubeconfig", adminKubeconfig)
	}
	_, err = k.Change(ctx, k.command("check-upgrade", vars, args...))
	return err
}

// preflight returns the arguments and the config with which `kubeadm upgrade` runs only its checks.
func (u *upgrade) preflight() (args []string, configText string) {
	doc := document.Clone(u.config)
	// `upgrade node` would pull the images of the version that the cluster has now.
	if u.verb == verbNode && u.Facts.Controller || u.runtimeMayChange() {
		document.Put(doc, "Never", u.verb, "imagePullPolicy")
	}
	if args = []string{u.verb, "phase", preflightPhase}; u.verb == verbApply {
		args = append(args, u.version, "--yes")
	}
	return args, document.Render(doc)
}

// oldPreflight returns those arguments for an older kubeadm. There, `upgrade plan` makes the checks of `upgrade apply`, and a phase takes no config.
func (u *upgrade) oldPreflight() []string {
	args, ignored := []string{verbNode, "phase", preflightPhase}, document.Texts(u.config, u.verb, "ignorePreflightErrors")
	if u.verb == verbApply {
		args = []string{"plan", u.version}
	}
	if u.pull() == mustPull { // These are not yet the images that the upgrade needs.
		ignored = append(ignored, pullCheck)
	}
	return append(args, "--ignore-preflight-errors", strings.Join(ignored, ","))
}

// runtimeMayChange reports whether the upgrade may give the runtime new settings, such as a mirror or a proxy. A pull must wait for those.
func (k *kubeadm) runtimeMayChange() bool {
	facts := k.Facts
	return facts.Images.Unknown || len(facts.Units) > 0 ||
		slices.ContainsFunc(facts.Settings, func(s plan.Setting) bool { return !s.AfterUpgrade }) ||
		slices.ContainsFunc(facts.StaleFiles, func(u plan.Upload) bool { return u.Restarts })
}
