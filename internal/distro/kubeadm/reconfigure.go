package kubeadm

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	kubeletConfigFile = "/var/lib/kubelet/config.yaml"
	// settingsNote lists the fields that nodectl has set on this host, and identifies the patches that it applied.
	settingsNote = "/var/lib/nodectl/settings"
)

// reconfiguration is how a host differs from kubeadm's settings in the file, and what a restart does about it.
type reconfiguration struct {
	*kubeadm
	// want is the cluster's settings with the file laid over them. Only its fields in fields are compared.
	want          config.Document
	fields, noted []document.Field
	patches       patches

	settings []plan.Setting
	// edits are for the scripts' edit function, and uploads are the declared files that go with them.
	edits, uploads []string
	parts          map[string]bool
	// certificates names the certificates to make again, with certificateConfig.
	certificates, certificateConfig string
	// servers has a line for each kubeconfig that gets another server.
	servers string
}

// InspectSettings implements [distro.Host].
func (k *kubeadm) InspectSettings(ctx context.Context) error {
	r, err := k.reconfiguration(ctx)
	if err != nil {
		return err
	}
	for _, setting := range r.settings {
		setting.AfterUpgrade = true
		k.Facts.Settings = append(k.Facts.Settings, setting)
	}
	for _, file := range r.uploads {
		k.UploadWithRestart(file)
	}
	return k.checkNodeDocument()
}

// reconfiguration compares the host with the file. It is empty while the cluster's stored settings are unknown.
func (k *kubeadm) reconfiguration(ctx context.Context) (r *reconfiguration, err error) {
	r = &reconfiguration{kubeadm: k, parts: map[string]bool{}, noted: distro.ParseFields(k.Report["settings"])}
	stored := k.Stored()
	if stored == nil {
		return r, nil
	}
	if r.patches, err = k.patchesIn(patchesDir(k.Cluster.Kubeadm, k.installKind())); err != nil {
		return nil, err
	}
	r.want = stored.Want
	own, err := r.ownFields()
	if err != nil {
		return nil, err
	}
	r.fields = document.Union(document.Fields(declaredSettings(k.Cluster.Kubeadm)), own, droppable(r.noted), droppable(stored.Dropped()))
	r.compareEndpoint()
	err = r.compareKubelet()
	if k.Facts.Controller {
		err = errors.Join(err, r.compareControlPlane(ctx))
	}
	r.edits = append(r.edits, r.note(own)...)
	return r, err
}

// ownFields returns the fields that the file sets on this host, also through patches. It applies the kubelet's patches to want.
func (r *reconfiguration) ownFields() ([]document.Field, error) {
	fields := droppable(document.Fields(declaredSettings(r.Cluster.Kubeadm)))
	for _, p := range parts() {
		if field := r.patches.field(p.name); field != "" && r.Role.IsController() {
			fields = append(fields, field)
		}
	}
	if len(r.patches.of(kubeletTarget)) == 0 {
		return fields, nil
	}
	patched, err := r.patches.apply(kubeletTarget, document.Clone(document.Section(r.want, kubeletConfiguration)))
	if err != nil {
		return fields, err
	}
	plain := r.want
	r.want = document.Clone(plain)
	r.want[kubeletConfiguration] = patched
	for _, field := range document.Union(document.Fields(plain), document.Fields(r.want)) {
		if !sameValue(field, field.Of(plain), field.Of(r.want)) {
			fields = append(fields, field)
		}
	}
	return fields, nil
}

func (k *kubeadm) note(fields []document.Field) []string {
	if list := distro.FieldList(document.Union(fields)); list != k.Report["settings"] {
		return []string{settingsNote, k.Report["settings"], list}
	}
	return nil
}

// installNotes returns the edits that note which settings a new host gets. kubeadm itself reports a patch that is wrong.
func (k *kubeadm) installNotes(kind string) []string {
	r := &reconfiguration{kubeadm: k, want: declaredSettings(k.Cluster.Kubeadm)}
	r.patches, _ = k.patchesIn(patchesDir(k.Cluster.Kubeadm, kind))
	own, _ := r.ownFields()
	return slices.Concat(k.note(own), k.NoteInstalled(ownFields(k.Snapshot)))
}

// compareKubelet edits the kubelet's config in place, so that the host keeps the settings that the file doesn't name.
func (r *reconfiguration) compareKubelet() error {
	fields := slices.DeleteFunc(slices.Clone(r.fields), func(f document.Field) bool { return !f.In(kubeletConfiguration) })
	if len(fields) == 0 {
		return nil
	}
	text := r.Report["kubelet-config"]
	doc := document.Parse(text)
	if doc == nil {
		return errors.New(kubeletConfigFile + " is missing or malformed, so its settings can't be compared: put it back")
	}
	have, before := config.Document{kubeletConfiguration: doc}, len(r.settings)
	for _, field := range fields {
		old, value := field.Of(have), field.Of(r.want)
		if value == nil && field.In(kubeletConfiguration, "resolvConf") && r.Report.Has("resolved") {
			value = r.Report["resolved"] // kubeadm's default, because pods can't reach the resolver on the host's loopback.
		}
		switch {
		case sameValue(field, old, value):
		case !changeable(field):
			return distro.Unchangeable(r.Cluster, field.String(), old, value)
		default:
			r.settings = append(r.settings, settingOf(field, old, value))
			field.Set(have, value)
		}
	}
	if len(r.settings) == before {
		return nil
	}
	if r.Declares(kubeletConfigFile) {
		return host.EditConflict(kubeletConfigFile, "`spec.kubeadm.config`")
	}
	r.edits = append(r.edits, kubeletConfigFile, text, render(doc))
	r.uploadPatches(kubeletTarget)
	return nil
}

func (r *reconfiguration) compareControlPlane(ctx context.Context) error {
	for _, p := range parts() {
		if err := r.comparePart(ctx, p); err != nil {
			return err
		}
	}
	settings := document.Clone(r.want)
	for _, certificate := range namedCertificates() {
		if err := r.compareNames(certificate, settings); err != nil {
			return err
		}
	}
	if r.certificates != "" {
		document.Put(settings, "/run/nodectl/scratch/pki", clusterConfiguration, "certificatesDir")
		r.certificateConfig = r.phaseConfig(settings)
	}
	return nil
}

func (r *reconfiguration) differs(name string, have, want any) {
	r.settings = append(r.settings, distro.SettingOf(name, have, want))
}

// restartFor restarts a part because of a file that it reads.
func (r *reconfiguration) restartFor(file, part string) {
	r.differs(part+" reads "+file, nil, nil)
	r.uploads, r.parts[part] = append(r.uploads, file), true
}

func (r *reconfiguration) uploadPatches(target string) {
	for _, name := range r.patches.of(target) {
		r.uploads = append(r.uploads, path.Join(patchesDir(r.Cluster.Kubeadm, r.installKind()), name))
	}
}

// vars returns the restart script's variables for these changes.
func (r *reconfiguration) vars() host.Vars {
	return host.Vars{
		"parts": strings.Join(slices.Sorted(maps.Keys(r.parts)), " "), "servers": r.servers, "endpoint": r.Cluster.Kubeadm.Endpoint,
		"certificates": r.certificates, "certificate_config": r.certificateConfig,
	}
}

// settingOf returns a field's change for the plan. It hides a variable's value, as for the host's own variables.
func settingOf(field document.Field, have, want any) plan.Setting {
	setting := distro.SettingOf(field.String(), have, want)
	setting.Secret = slices.Contains(field.Keys(), envsList)
	return setting
}

// render writes one document as kubeadm does.
func render(doc config.Document) string { return strings.TrimPrefix(document.Render(doc), "---\n") }
