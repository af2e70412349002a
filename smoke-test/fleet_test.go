//go:build linux

package smoke

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// nextK0sVariable names a newer k0s binary to upgrade to.
const nextK0sVariable = bed.K0sVariable + "_NEXT"

// fleet is a cluster file that nodectl provisions from, and that a test edits as it goes.
type fleet struct {
	*site
	kind bed.Kind
	// distro is the distribution's part of the file, with a place for the version.
	distro           string
	version, options string
	hosts            []*bed.Host
	roles            map[*bed.Host]string
	fields           map[*bed.Host][]string
	// balancer leads to all hosts that a kubeadm fleet has ever had.
	balancer *bed.Balancer
	// postponed holds the required steps that -run or -skip left out.
	postponed []func()
}

// step runs one scenario on the fleet's cluster as a subtest. If it fails, the later ones don't run.
// It reports whether -run and -skip selected the subtest.
func (f *fleet) step(name string, scenario func()) (selected bool) {
	outer := f.t
	passed := outer.Run(name, func(t *testing.T) {
		f.t, selected = t, true
		logStart(t, 0)
		for _, required := range f.postponed {
			required()
		}
		f.postponed = nil
		scenario()
	})
	if f.t = outer; !passed {
		outer.FailNow()
	}
	return selected
}

// requiredStep is a step that the later steps build on. If it isn't selected, the next step that is selected runs it first.
func (f *fleet) requiredStep(name string, scenario func()) {
	if !f.step(name, scenario) {
		f.postponed = append(f.postponed, scenario)
	}
}

func newKubeadmFleet(t *testing.T, version string, endpoint bool) *fleet {
	f := &fleet{site: newSite(t), kind: bed.Bare, version: version, roles: map[*bed.Host]string{}, fields: map[*bed.Host][]string{}}
	f.distro = `  kubeadm:
    version: %s
    binaries: ` + bed.ReleaseURL + `/%%v/bin/linux/%%p
    cniPlugins: ` + bed.CNIPluginsURL + `
    config:
      - {kind: ClusterConfiguration, networking: {podSubnet: 10.244.0.0/16}}
`
	var err error
	f.balancer, err = f.bed.NewBalancer()
	require.NoError(t, err)
	if endpoint {
		f.distro += "    endpoint: " + f.balancer.Address + "\n"
	}
	return f
}

func newK0sFleet(t *testing.T) *fleet {
	binary := bed.RequireK0s(t)
	f := &fleet{site: newSite(t), kind: bed.K0s, roles: map[*bed.Host]string{}, fields: map[*bed.Host][]string{}}
	f.distro = "  k0s:\n    version: %s\n    config:\n      " + strings.ReplaceAll(strings.TrimSpace(bed.K0sConfig), "\n", "\n      ") + "\n"
	f.version = f.publishK0s(binary)
	return f
}

// publishK0s lays a binary out as k0s's releases do.
func (f *fleet) publishK0s(binary string) (version string) {
	content, err := os.ReadFile(binary)
	require.NoError(f.t, err)
	version = versionOf(f.t, binary)
	require.NoError(f.t, f.bed.Mirror.PublishFile("/k0s/"+version+"/k0s-"+version+"-amd64", binary))
	f.bed.Mirror.Publish("/k0s/"+version+"/sha256sums.txt", fmt.Appendf(nil, "%064d *other\n%x *k0s-%s-amd64\n", 0, sha256.Sum256(content), version))
	return version
}

// grow boots a host for each role, and adds it to the file.
func (f *fleet) grow(roles ...string) []*bed.Host { return f.growWith(f.kind, roles...) }

func (f *fleet) growWith(kind bed.Kind, roles ...string) []*bed.Host {
	hosts := f.add(kind, len(roles))
	for i, h := range hosts {
		f.roles[h] = roles[i]
	}
	if f.balancer != nil {
		f.balancer.Add(hosts...)
	}
	f.hosts = append(f.hosts, hosts...)
	f.save()
	return hosts
}

func (f *fleet) set(h *bed.Host, fields ...string) {
	f.fields[h] = fields
	f.save()
}

func (f *fleet) forget(h *bed.Host) {
	f.hosts = slices.DeleteFunc(f.hosts, func(other *bed.Host) bool { return other == h })
	f.save()
}

func (f *fleet) save() {
	file := "metadata: {name: test}\nspec:\n" + fmt.Sprintf(f.distro, f.version) + f.options + `  groups:
    - name: all
      labels: {install: [example.com/pool=metal], apply: [node-role.kubernetes.io/node=]}
      taints: {install: ["early=1:PreferNoSchedule"], apply: ["late=1:PreferNoSchedule"]}
  hosts:
`
	for _, h := range f.hosts {
		fields := append([]string{"groups: [all]"}, f.fields[h]...)
		given := func(name string) bool {
			return slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, name) })
		}
		switch {
		case f.kind == bed.Bare:
			fields = append(fields, "files: "+f.filesFor(h))
		case !given("k0sDownloadURL") && !given("k0sBinaryPath"):
			fields = append(fields, `k0sDownloadURL: "`+bed.MirrorURL+`/k0s/%v/k0s-%v-%p"`)
		}
		if f.kind == bed.K0s && f.roles[h] != "worker" && !given("installFlags") {
			fields = append(fields, `installFlags: ["`+bed.K0sControllerFlag+`"]`)
		}
		file += entry(h, f.roles[h], fields...)
	}
	f.writeFile("cluster.yaml", file)
}

func (f *fleet) filesFor(h *bed.Host) string {
	var files []map[string]string
	for _, file := range h.Files() {
		files = append(files, map[string]string{"dst": file.Path, "data": file.Content})
	}
	text, err := json.Marshal(files)
	require.NoError(f.t, err)
	return string(text)
}

func (f *fleet) hasNode(h *bed.Host) bool { return f.kind != bed.K0s || f.roles[h] != "controller" }

func (f *fleet) api() cluster { return f.cluster(f.hosts[0]) }

// awaitInstalling returns once the distribution's own installer is under way on a host, or has just been.
func (f *fleet) awaitInstalling(h *bed.Host) {
	f.sh(h, `timeout 300 sh -c 'until ls /var/lib/*/nodectl-unfinished || ls /var/lib/k0s/kubelet.conf || ls /etc/kubernetes/kubelet.conf; do sleep 0.05; done' >/dev/null 2>&1`)
}

// complete reports whether a Node has all that the group declares.
func complete(node *core.Node) bool {
	_, hasRole := node.Labels["node-role.kubernetes.io/node"]
	taints := taintsOf(node)
	return hasRole && node.Labels["example.com/pool"] == "metal" && node.Labels["group.nodectl/all"] == "true" &&
		slices.Contains(taints, "early=1:PreferNoSchedule") && slices.Contains(taints, "late=1:PreferNoSchedule")
}

// requireWhole checks everything that should be true after an apply.
func (f *fleet) requireWhole() {
	f.t.Helper()
	api, expected := f.api(), 0
	for _, h := range f.hosts {
		require.Empty(f.t, f.sh(h, `grep -rlIE 'nodectl/joining|join-token' /etc /run/nodectl /var/lib/kubelet/*.* 2>/dev/null || :`), "traces on %s", h.Name)
		if !f.hasNode(h) {
			continue
		}
		expected++
		node := api.node(h.Name)
		require.True(f.t, complete(node), "%s has %v and %v", h.Name, node.Labels, taintsOf(node))
		require.NotContains(f.t, fmt.Sprint(taintsOf(node)), "nodectl")
		require.NotContains(f.t, node.Annotations, "nodectl/disruption")
		require.True(f.t, slices.ContainsFunc(node.Status.Conditions, func(c core.NodeCondition) bool {
			return c.Type == core.NodeReady && c.Status == core.ConditionTrue
		}), "%s is Ready", h.Name)
	}
	nodes, err := api.CoreV1().Nodes().List(f.t.Context(), meta.ListOptions{})
	require.NoError(f.t, err)
	require.Len(f.t, nodes.Items, expected)
	f.settled()
}

// etcdMembers lists the peer addresses, as etcd itself reports them.
func (f *fleet) etcdMembers() []string {
	pki := "/etc/kubernetes/pki"
	if f.kind == bed.K0s {
		pki = "/var/lib/k0s/pki"
	}
	return words(f.sh(f.hosts[0], fmt.Sprintf(`cd %s; curl -fsS --cacert etcd/ca.crt --cert apiserver-etcd-client.crt --key apiserver-etcd-client.key \
		-d '{"linearizable":true}' https://127.0.0.1:2379/v3/cluster/member/list | grep -oE '[0-9.]+:2380' | cut -d: -f1`, pki)))
}

func addresses(hosts ...*bed.Host) []string {
	var all []string
	for _, h := range hosts {
		all = append(all, h.Address)
	}
	return all
}

// meanwhile runs observe until the returned function is called.
func meanwhile(t *testing.T, observe func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { observe(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
