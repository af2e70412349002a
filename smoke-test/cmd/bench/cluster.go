//go:build linux

package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

//go:embed baseline
var baselineScripts embed.FS

func baselineScript(name string) string {
	text, err := baselineScripts.ReadFile("baseline/" + name + ".sh")
	if err != nil {
		panic(err)
	}
	if before, after, found := strings.Cut(string(text), "\n. lib.sh\n"); found {
		return before + "\n" + baselineScript("lib") + after
	}
	return string(text)
}

// side is who does the work of a row.
type side string

const (
	nodectl  side = "nodectl"
	baseline side = "baseline"
	floor    side = "floor"
)

// shape is the hosts of a cluster.
type shape struct {
	kind                 bed.Kind
	controllers, workers int
}

// cluster is the hosts on which one side installs and keeps a kubeadm cluster.
type cluster struct {
	*bench
	*bed.Bed
	side                 side
	controllers, workers []*bed.Host
	// version is what the cluster runs, or is about to. config is spec.kubeadm.config.
	version, config string
}

func (c *cluster) hosts() []*bed.Host { return slices.Concat(c.controllers, c.workers) }

// boot starts new hosts. Prepared ones get every image that their role needs.
func (c *cluster) boot(ctx context.Context, s shape) error {
	hosts, err := c.Add(ctx, s.kind, s.controllers+s.workers)
	if err != nil {
		c.workers = hosts
		return err
	}
	c.controllers, c.workers, c.version, c.config = hosts[:s.controllers], hosts[s.controllers:], bed.PreviousVersion, "[]"
	c.Balance(c.controllers...)
	return bed.Each(hosts, func(h *bed.Host) (err error) {
		switch {
		case s.kind == bed.Prepared:
			needed := "pause|proxy|coredns"
			if slices.Contains(c.controllers, h) {
				needed = "."
			}
			_, err = h.Exec(ctx, fmt.Sprintf(`systemctl --quiet enable kubelet
mkdir -p /run/hosts/registry.k8s.io
echo '[host."%s"]' >/run/hosts/registry.k8s.io/hosts.toml
for image in %s $(kubeadm config images list --kubernetes-version %s | grep -E '%s'); do
	ctr -n k8s.io images pull --hosts-dir /run/hosts "$image" >/dev/null
done
sync -f /var`, bed.MirrorURL, bed.PauseImage, c.version, needed))
		case c.side == baseline:
			for _, file := range slices.Concat(h.Files(), bed.KubeletUnit()) {
				err = errors.Join(err, h.WriteFile(ctx, file))
			}
		}
		return err
	})
}

// shrink takes workers out of the cluster until n are left.
func (c *cluster) shrink(ctx context.Context, n int) error {
	client, err := c.controllers[0].Clientset(ctx)
	if err != nil || n >= len(c.workers) {
		return err
	}
	leaving := c.workers[n:]
	c.workers = c.workers[:n]
	err = bed.Each(leaving, func(h *bed.Host) error {
		pods := meta.ListOptions{FieldSelector: "spec.nodeName=" + h.Name}
		return errors.Join(h.Discard(), client.CoreV1().Nodes().Delete(ctx, h.Name, meta.DeleteOptions{}),
			client.CoreV1().Pods("kube-system").DeleteCollection(ctx, *meta.NewDeleteOptions(0), pods))
	})
	return err
}

func (c *cluster) discard() error {
	hosts := c.hosts()
	c.controllers, c.workers = nil, nil
	return bed.Each(hosts, (*bed.Host).Discard)
}

// file is the cluster file. Its `files` are only what containerd and pods need in order to run on the test bed.
func (c *cluster) file() (string, error) {
	text := fmt.Sprintf("metadata: {name: bench}\nspec:\n  kubeadm: {version: %s, endpoint: '%s', binaries: '%s/%%v/bin/linux/%%p', cniPlugins: '%s', config: %s}\n  hosts:\n",
		c.version, bed.Endpoint, bed.ReleaseURL, bed.CNIPluginsURL, c.config)
	for _, h := range c.hosts() {
		role, files := "worker", []map[string]string{}
		if slices.Contains(c.controllers, h) {
			role = "controller"
		}
		for _, file := range h.Files() {
			files = append(files, map[string]string{"dst": file.Path, "data": file.Content})
		}
		list, err := json.Marshal(files)
		if err != nil {
			return "", err
		}
		text += fmt.Sprintf("    - {role: %s, ssh: {address: %s, user: root, keyPath: %s}, files: %s}\n", role, h.Address, c.KeyPath, list)
	}
	return text, nil
}

// nodectlCommand runs nodectl on the cluster's file.
func (c *cluster) nodectlCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	file, err := c.file()
	return c.Command(ctx, c.nodectl, append(args, "-c", "cluster.yaml")...), errors.Join(err, c.write("cluster.yaml", file))
}

// command returns what the cluster's side runs to install or upgrade it. verb names the baseline's script.
func (c *cluster) command(ctx context.Context, verb string) (*exec.Cmd, error) {
	if c.side == nodectl {
		return c.nodectlCommand(ctx, "apply", "--yes")
	}
	addresses := func(hosts []*bed.Host) string {
		var all []string
		for _, h := range hosts {
			all = append(all, h.Address)
		}
		return strings.Join(all, " ")
	}
	command := c.Command(ctx, "sh", "-c", baselineScript(verb))
	command.Env = append(command.Env, "controllers="+addresses(c.controllers), "workers="+addresses(c.workers), "version="+c.version,
		"release="+bed.ReleaseURL, "cni_plugins="+bed.CNIPluginsURL, "endpoint="+bed.Endpoint, "KUBECONFIG="+filepath.Join(c.dir, "admin.conf"))
	if c.controllers[0].Kind == bed.Bare {
		command.Env = append(command.Env, "bare=yes")
	} else {
		command.Env = append(command.Env, "bare=")
	}
	if verb == "install" {
		return command, nil
	}
	kubeconfig, err := c.controllers[0].Exec(ctx, "cat /etc/kubernetes/admin.conf")
	return command, errors.Join(err, c.write("admin.conf", kubeconfig))
}
