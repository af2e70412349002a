package k0s

import (
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

func (k *k0s) Datastore() host.Datastore {
	settings, role := k.Report["k0s-config"], k.installedRole()
	if k.Facts.State != plan.Member {
		settings, role = k.newConfig(), k.Role
	}
	doc := document.Parse(settings)
	store := host.Datastore{
		Snapshot: k.Snapshot, Access: k.Etcd(),
		Local:    k.Report.Has("k0s-etcd") || runsEtcd(doc, role),
		Files:    map[string]string{"k0s.yaml": k.configPath()},
		APIFiles: host.APIFiles(func(flag string) string { return document.Text(doc, "spec", "api", "extraArgs", flag) }),
		Functions: k.command("restore-k0s", host.Vars{
			"settings":     settings,
			"member_name":  document.Text(doc, "spec", "storage", "etcd", "extraArgs", "name"),
			"peer_address": document.Text(doc, "spec", "storage", "etcd", "peerAddress"),
		}),
	}
	for _, name := range []string{"pki", "manifests", "helmhome"} {
		store.Files[name] = k.dataDir() + "/" + name
	}
	// Only k0s itself can copy kine's SQLite database while it is in use.
	if !store.Local && document.Get(doc, "spec", "storage", "etcd", "externalCluster") == nil {
		store.Dump = new(k.command("dump", host.Vars{}))
	}
	return store
}
