package kubeadm

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

func (k *kubeadm) Datastore() host.Datastore {
	store := host.Datastore{
		Snapshot: k.Snapshot, Access: k.Etcd(),
		Files:         map[string]string{"manifests": "/etc/kubernetes/manifests"},
		UpgradeCopies: "/etc/kubernetes/tmp/kubeadm-backup-etcd-*",
	}
	for _, name := range []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key", "sa.key", "sa.pub"} {
		store.Files["pki/"+name] = "/etc/kubernetes/pki/" + name
	}
	vars := host.Vars{"cri_socket": k.runningCRISocket(), "config": ""}
	if k.Facts.State == plan.Member {
		store.Local = !store.Access.External
		store.APIFiles = manifestFiles(document.Parse(cmp.Or(k.Report["apiserver"], k.Report["apiserver-stopped"])))
	} else {
		declared := ofKind(k.Cluster.Kubeadm.Config, clusterConfiguration)
		store.Local = document.Get(declared, "etcd", "external") == nil
		store.APIFiles, vars["config"] = declaredFiles(declared), k.initConfig("")
	}
	store.Functions = k.command("restore-kubeadm", vars)
	return store
}

// etcdDirCheck names the preflight check that refuses anything in etcd's directory, even lost+found or a restore's data.
func (k *kubeadm) etcdDirCheck() string {
	return "DirAvailable-" + strings.ReplaceAll(localEtcdDir(k.Cluster), "/", "-")
}

// objects returns the items of a list that are objects.
func objects(doc config.Document, keys ...string) (found []config.Document) {
	items, _ := document.Get(doc, keys...).([]any)
	for _, item := range items {
		if object, isObject := item.(config.Document); isObject {
			found = append(found, object)
		}
	}
	return found
}

// manifestFiles returns the host's files that the API server's manifest names, by flag.
func manifestFiles(pod config.Document) map[string]string {
	flags, mounts := map[string]string{}, map[string]string{}
	for _, container := range objects(pod, "spec", "containers") {
		for _, word := range slices.Concat(document.Texts(container, "command"), document.Texts(container, "args")) {
			name, value, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
			flags[name] = value
		}
		for _, mount := range objects(container, "volumeMounts") {
			for _, volume := range objects(pod, "spec", "volumes") {
				if dir := document.Text(volume, "hostPath", "path"); dir != "" && document.Text(volume, "name") == document.Text(mount, "name") {
					mounts[document.Text(mount, "mountPath")] = path.Join(dir, document.Text(mount, "subPath"))
				}
			}
		}
	}
	return hostPaths(flags, mounts)
}

// declaredFiles returns the host's files that a ClusterConfiguration gives the API server, by flag.
func declaredFiles(cluster config.Document) map[string]string {
	flags, mounts := map[string]string{}, map[string]string{}
	asMap, _ := document.Get(cluster, "apiServer", "extraArgs").(config.Document) // v1beta3
	for name, value := range asMap {
		flags[name] = fmt.Sprint(value)
	}
	for _, arg := range objects(cluster, "apiServer", "extraArgs") {
		flags[document.Text(arg, "name")] = document.Text(arg, "value")
	}
	for _, volume := range objects(cluster, "apiServer", "extraVolumes") {
		mounts[document.Text(volume, "mountPath")] = document.Text(volume, "hostPath")
	}
	return hostPaths(flags, mounts)
}

// hostPaths turns the paths in a container's flags into the host's. mounts maps the container's directories to the host's.
func hostPaths(flags, mounts map[string]string) map[string]string {
	paths := host.APIFiles(func(flag string) string { return flags[flag] })
	for flag, inside := range paths {
		longest := ""
		for mount, outside := range mounts {
			if rest, found := strings.CutPrefix(inside+"/", path.Clean(mount)+"/"); found && len(mount) > len(longest) {
				longest, paths[flag] = mount, path.Join(outside, rest)
			}
		}
	}
	return paths
}
