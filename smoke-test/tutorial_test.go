//go:build linux

package smoke

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/smoke-test/bed"
)

// sshEntry is how init writes the end of a host.
func sshEntry(h *bed.Host) string {
	return "      ssh:\n        address: " + h.Address + "\n        user: ops\n"
}

// useMirror makes init's file fit the bed, which has no way out: downloads come from the mirror, and a CNI file stands in for Flannel.
func (f *fleet) useMirror() {
	text, err := os.ReadFile(f.path("cluster.yaml"))
	require.NoError(f.t, err)
	f.replaceInFile(regexp.MustCompile(`(?s)  manifests:\n.*?sha256: \w+\n`).FindString(string(text)), "")
	f.replaceInFile("    localBalancer: true\n", "    localBalancer: true\n    binaries: "+bed.ReleaseURL+"/%v/bin/linux/%p\n    cniPlugins: "+bed.CNIPluginsURL+"\n")
	for _, h := range f.hosts {
		f.replaceInFile(sshEntry(h), "      files: "+f.filesFor(h)+"\n"+sshEntry(h))
	}
}

// TestTutorial follows docs/tutorial.md, and tries the local balancer on the cluster that it builds.
func TestTutorial(t *testing.T) {
	runAlone(t)
	f := &fleet{site: newSite(t)}
	f.hosts = f.add(bed.Bare, 5)
	controllers, workers, first := f.hosts[:3], f.hosts[3:], f.hosts[0]
	f.explainFailure(f.hosts...)
	var examples []string
	for i, example := range words("192.0.2.10 192.0.2.11 192.0.2.12 192.0.2.20 192.0.2.21") {
		examples = append(examples, example, f.hosts[i].Address)
	}
	tutorial := readPage(t, "tutorial.md", examples...)
	const usersHAProxy = "systemctl show -p MainPID,ActiveState,UnitFileState haproxy; cksum /etc/haproxy/haproxy.cfg"
	var usersOwn string

	f.requiredStep("five bare hosts come up", func() {
		f.sh(workers[0], "export DEBIAN_FRONTEND=noninteractive; apt-get update; apt-get install -y --no-install-recommends haproxy")
		usersOwn = f.sh(workers[0], usersHAProxy)

		f.follow(tutorial, "Write the file")
		f.useMirror()
		f.follow(tutorial, "Build the cluster")
		require.Equal(f.t, 5, strings.Count(f.follow(tutorial, "Use it"), " Ready "))
		f.requireQuietRun(f.hosts...)
		require.Equal(f.t, "inactive\ndisabled", f.sh(workers[1], "systemctl is-active haproxy || :; systemctl is-enabled haproxy || :"))
	})
	f.step("a label edit and a backup", func() {
		before := f.processes(f.hosts...)
		require.Equal(f.t, 2, strings.Count(f.follow(tutorial, "Edit a label"), " Ready "))
		require.Contains(f.t, f.follow(tutorial, "Take a backup"), "restore the cluster from before-upgrade.tar.gz")
		require.Equal(f.t, before, f.processes(f.hosts...))
	})
	f.step("drift is a pending change", func() {
		f.sh(workers[0], "sed -i 's/retries 3/retries 9/' /etc/nodectl/haproxy.conf")
		f.sh(workers[1], "systemctl -q disable --now nodectl-haproxy")
		plan := f.exits(2, "plan", "--detailed-exitcode").stdout
		for _, line := range []string{"retries 9", "start nodectl-haproxy.service", "enable nodectl-haproxy.service"} {
			require.Contains(f.t, plan, line)
		}
		f.ok("apply")
		f.settled()
	})
	f.step("the first controller is switched off", func() {
		api, toFirst := f.cluster(controllers[1]), "ss -Htn state established dst "+first.Address+":6443 | wc -l"
		f.sh(workers[0], fmt.Sprintf("for i in 1 2 3 4 5 6; do systemd-run -q %s 'https://%s/api/v1/nodes?watch=1&fieldSelector=metadata.name=%s'; done; sleep 1",
			asKubelet, config.LocalEndpoint, workers[0].Name))
		require.NotEqual(f.t, "0", f.sh(workers[0], toFirst))
		require.NoError(f.t, first.Stop())
		fault := time.Now()
		eventually(f.t, "the connections to it are closed", func() bool { return f.sh(workers[0], toFirst) == "0" })
		f.t.Logf("its connections were closed after %.1fs", time.Since(fault).Seconds())
		assert.Less(f.t, time.Since(fault), 3*time.Second)
		f.requireAPIBack(config.LocalEndpoint, fault, 10, workers...)
		api.requireWorkersStayReady(fault, workers...)
		require.Contains(f.t, f.follow(tutorial, "Use it"), workers[0].Name)
		f.powerOn(first)
		f.sh(first, "kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes")
	})
	f.step("a new controller replaces the first", func() {
		spare := f.in(t).add(bed.Bare, 1)[0]
		f.replaceInFile(sshEntry(first), sshEntry(first)+"      reset: true\n    - role: controller\n      files: "+f.filesFor(spare)+"\n"+sshEntry(spare))
		f.ok("apply", "--yes")
		f.settled()
		f.requireNoEndpointServices(first)
		f.hosts = slices.Concat([]*bed.Host{spare}, f.hosts[1:])
		for _, h := range f.hosts {
			require.ElementsMatch(f.t, addresses(f.hosts[:3]...), f.behindEndpoint(h, "haproxy"))
		}
	})
	f.step("the upgrade", func() {
		f.follow(tutorial, "Upgrade")
		for _, h := range f.hosts {
			require.Equal(f.t, bed.DefaultVersion, f.api().node(h.Name).Status.NodeInfo.KubeletVersion)
		}
		f.settled()
	})
	f.step("an API server stops", func() {
		f.sh(controllers[1], "kill "+f.pids("kube-apiserver", controllers[1])[0])
		f.requireAPIBack(config.LocalEndpoint, time.Now(), 3, workers...)
	})
	f.step("reset leaves the user's haproxy", func() {
		f.ok("reset", "--yes")
		f.requireNoEndpointServices(f.hosts...)
		require.Contains(f.t, usersOwn, "ActiveState=active")
		require.Equal(f.t, usersOwn, f.sh(workers[0], usersHAProxy))
	})
}
