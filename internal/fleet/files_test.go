package fleet

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// withSections adds sections to a probe's reply.
func withSections(reply string, sections ...string) string {
	return strings.Replace(reply, "\nBOUNDARY end", "\nBOUNDARY "+strings.Join(append(sections, "end"), "\nBOUNDARY "), 1)
}

func statOf(path, content string) string {
	return "stat " + path + "\n644 root 0 root 0\n" + host.Digest(content) + "  -\n"
}

func TestVersionInAFilesURL(t *testing.T) {
	file := fmt.Sprintf(workerFile, `files: [{src: "https://files.test/%v/a", dst: /a}]`)
	for _, noted := range []string{"v1.34.3+k0s.0", "v1.34.3%2Bk0s.0"} {
		note := "origin /a\n" + host.Digest("https://files.test/"+noted+"/a") + " " + host.Digest("text")
		h, _ := observe(t, file, withSections(fixture(t, "k0s-worker"), statOf("/a", "text"), note))
		require.Empty(t, h.facts().StaleFiles, noted)
	}

	// A new host gets the version of the cluster that it joins.
	h, link := observe(t, file, replyOf())
	h.fleet.newLink = (&recording{reply: fixture(t, "k0s-controller")}).over(h.fleet.cluster).newLink
	require.Nil(t, h.fleet.Observe(t.Context(), h.fleet.cluster.Hosts[0], nil).Failure)
	require.NoError(t, h.Upload(t.Context(), plan.Upload{File: h.Files[0]}))
	require.Equal(t, "https://files.test/v1.34.3%2Bk0s.0/a", link.last().Vars["url"])
}

func TestChecksumURLsKeepTheEscapedVersion(t *testing.T) {
	h, link := observe(t, fmt.Sprintf(workerFile, `k0sDownloadURL: "https://files.test/%v/k0s-%v?key=1"`), replyOf())
	link.answer = func(remote.Command) (string, error) { return "/usr/local/bin/k0s", nil }
	require.ErrorContains(t, h.Stage(t.Context(), jobFor("v1.34.3+k0s.0")), "there is no checksum")
	require.Equal(t, "https://files.test/v1.34.3%2Bk0s.0/k0s-v1.34.3%2Bk0s.0.sha256?key=1", link.commands[1].Vars["url"])
	require.Equal(t, "https://files.test/v1.34.3%2Bk0s.0/sha256sums.txt?key=1", link.commands[2].Vars["url"])
}

func TestFilesThatNodectlAlsoEdits(t *testing.T) {
	const content = "KUBELET_EXTRA_ARGS=--node-labels=a=1"
	const own = "files: [{dst: /own, data: " + content + "}]"
	member := withSections(kubeadmReply("", "", content), "clock\n0", statOf("/own", content))
	k0sController := fixture(t, "k0s-controller")
	for name, c := range map[string]struct {
		file, reply string
		conflict    string
	}{
		"a label that the file lacks": {kubeadmFile("worker", own+", labels: {install: [b=1]}"), member, "/own"},
		"a label that the file has":   {kubeadmFile("worker", own+", labels: {install: [a=1]}"), member, ""},
		"a flag that the file lacks":  {kubeadmFile("worker", own+", labels: {install: [a=1]}, installFlags: [--v=2]"), member, "/own"},
		"a new host":                  {kubeadmFile("worker", "files: [{dst: /etc/default/kubelet, data: x}]"), replyOf(), "/etc/default/kubelet"},
		"k0s's unit":                  {fmt.Sprintf(workerFile, "installFlags: [-d], files: [{dst: /etc/systemd/system/k0sworker.service, data: x}]"), fixture(t, "k0s-worker"), "k0sworker.service"},
		"k0s's config":                {fmt.Sprintf(controllerFile, customNetwork, "files: [{dst: /etc/k0s/k0s.yaml, data: x}]"), k0sController, "k0s.yaml"},
		"nodectl's drop-in":           {fmt.Sprintf(controllerFile, customNetwork, "files: [{dst: /etc/systemd/system/k0scontroller.service.d/nodectl-environment.conf, data: x}]"), k0sController, "environment.conf"},
		"another drop-in":             {fmt.Sprintf(controllerFile, customNetwork, "files: [{dst: /etc/systemd/system/k0scontroller.service.d/limits.conf, data: x}]"), k0sController, ""},
	} {
		h, _ := observe(t, c.file, c.reply)
		err := errors.Join(append(h.facts().Blocking(plan.BlocksApply), h.facts().FlagsErr)...)
		if c.conflict == "" {
			require.NoError(t, err, name)
		} else {
			require.ErrorContains(t, err, c.conflict+", which nodectl also edits", name)
		}
	}

	// Only the planner knows the labels of a group that picks Nodes by a selector.
	h, link := observe(t, kubeadmFile("worker", own+", labels: {install: [a=1]}"), member)
	require.ErrorContains(t, h.EditFlags(t.Context(), []plan.Change{{Key: label("b"), Op: plan.Add}}), "which nodectl also edits")
	require.Empty(t, link.commands)
}
