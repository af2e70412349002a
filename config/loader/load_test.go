package loader

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

func tryLoad(text string, environ ...string) (*config.Cluster, error) {
	return Load([]config.Source{{Name: "f", Dir: "/site", Data: []byte(text)}}, config.ParseEnviron(append(environ, "HOME=/home/ops")))
}

func load(t require.TestingT, text string, environ ...string) *config.Cluster {
	c, err := tryLoad(text, environ...)
	require.NoError(t, err, text)
	return c
}

// spell formats rules as lines such as "apply label a=b".
func spell(r config.Rules) []string {
	var lines []string
	for v, entries := range [verbCount][]config.Entry{r.Install, r.Apply, r.Delete} {
		for _, e := range entries {
			text := e.With(e.Value)
			if config.Verb(v) == config.DeleteVerb {
				text = e.String()
			}
			lines = append(lines, config.Verb(v).String()+" "+e.Kind.String()+" "+text)
		}
	}
	return lines
}

func resolved(t require.TestingT, c *config.Cluster, host *config.Host, matched ...*config.Group) []string {
	rules, err := c.RulesFor(host, matched)
	require.NoError(t, err)
	return spell(rules)
}

func fullFile(t require.TestingT) string {
	data, err := os.ReadFile("testdata/full.yaml")
	require.NoError(t, err)
	return string(data)
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

// writeTree makes a directory of files with mode 0640.
func writeTree(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
		require.NoError(t, os.Chmod(name, 0o640))
	}
	return dir
}

func loadPaths(environ []string, paths ...string) (*config.Cluster, error) {
	sources, err := yamlfile.Read(paths, nil)
	if err != nil {
		return nil, err
	}
	return Load(sources, config.ParseEnviron(environ))
}

func TestLoadFullFile(t *testing.T) {
	c := load(t, fullFile(t))
	require.Empty(t, c.Warnings)
	require.Equal(t, "prod", c.Name)
	require.Equal(t, &config.Kubeadm{
		Version: "v1.34.3", Endpoint: "api.example.com:6443",
		Config:   []config.Document{{"kind": "ClusterConfiguration", "networking": config.Document{"podSubnet": "10.244.0.0/16"}}},
		Binaries: "https://dl.k8s.io/release/%v/bin/linux/%p", CNIPlugins: defaultCNIPlugins, Crictl: defaultCrictl,
	}, c.Kubeadm)
	require.Equal(t, &config.SSH{Address: "192.0.2.11", User: "ops", KeyPath: "/home/ops/.ssh/id_ed25519"}, c.Hosts[1].SSH)
	require.Equal(t, []string{
		"install label machine-type=train",
		"apply label group.nodectl/gpu=true",
		"apply label node-role.kubernetes.io/gpu=",
		"apply taint dedicated=gpu:NoSchedule",
		"apply annotation example.com/asset=A-1042, row 3",
	}, resolved(t, c, c.Hosts[1]))
	require.Equal(t, config.Entry{Kind: config.Taint, Name: "dedicated", Effect: "NoSchedule", Value: "gpu", Pos: config.Position{File: "f", Line: 17, Column: 24}, From: "group gpu"}, c.Groups[0].Rules.Apply[1])
	require.Equal(t, "edge-7", c.Hosts[2].Name)
	require.False(t, c.Hosts[2].Reachable())
}

func TestSavedAnotherWay(t *testing.T) {
	clean := fullFile(t)
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16LE":        inUTF16(clean, binary.LittleEndian),
		"UTF-16BE":        inUTF16(clean, binary.BigEndian),
		"empty documents": clean + "---\n---\n# nothing\n...\n",
		"empty sections":  clean + "      taints:\n      annotations: {apply: }\n      files: []\n  options:\n  manifests:\n",
		"comments":        strings.ReplaceAll(clean, "\n", " # 集群 кластер عنقود 🚀 $UNSET\n"),
		"no last newline": strings.TrimSpace(clean),
	} {
		require.Equal(t, load(t, clean), load(t, text), name)
	}
	require.Equal(t, resolvedAll(t, clean), resolvedAll(t, "---\n"+clean))
}

func resolvedAll(t *testing.T, text string) (all [][]string) {
	c := load(t, text)
	for _, h := range c.Hosts {
		all = append(all, resolved(t, c, h))
	}
	return all
}

func TestVariables(t *testing.T) {
	for text, want := range map[string]string{
		"$A-${A}":        "one-one",
		"$$A costs 5$":   "$A costs 5$",
		"$(date)":        "$(date)",
		"${UNSET:-}":     "",
		"${UNSET:-x$A}":  "xone",
		"${UNSET:=${A}}": "one",
		"${EMPTY:-d}":    "d",
		"${EMPTY-d}":     "",
		"${A:+set}":      "set",
		"${EMPTY:+set}":  "",
		"${UNSET+set}":   "",
		"$YAML":          "a\n- b: [$A # c",
	} {
		c := load(t, "spec: {hosts: [{hostname: n, annotations: {k: '"+text+"'}}]}", "A=one", "EMPTY=", "YAML=a\n- b: [$A # c")
		require.Equal(t, want, c.Hosts[0].Rules.Joined().Apply[0].Value, text)
	}
	c := load(t, "spec: {k0s: {config: {a: $PORT, b: '$PORT'}}, hosts: [{role: $R, noTaints: $B, ssh: {address: a, port: $PORT}}]}", "PORT=2222", "R=single", "B=yes")
	require.Equal(t, 2222, c.Hosts[0].SSH.Port)
	require.True(t, c.Hosts[0].NoTaints)
	require.Equal(t, config.Document{"a": int64(2222), "b": "2222"}, c.K0s.Config)
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	require.Equal(t, [][]string{
		{"apply label 1=own", "apply label a=first", "apply label b=second"},
		{"apply label c=d"},
		{"apply label e=f"},
	}, resolvedAll(t, `
x-first: &first {a: first, 1: first}
x-second: &second {a: second, b: second}
x-host: &host {hostname: $NEVER_READ, labels: [c=d]}
spec:
  hosts:
    - {hostname: a, labels: {<<: [*first, *second], 1: own}}
    - {<<: *host, hostname: b}
    - {<<: *host, hostname: c, labels: [e=f]}
`))
}

func TestSettingsAreInherited(t *testing.T) {
	c := load(t, `
spec:
  k0s:
  defaults:
    role: worker
    uploadBinary: true
    dataDir: /default
    ssh: {user: ops, port: 2222, bastion: {address: jump, user: gate}}
    openSSH: {disableMultiplexing: true, options: {ForwardAgent: true, Compression: yes}}
    environment: {A: default, B: default}
    installFlags: [--debug, --profile=a, --profile=b]
    files: [{dst: /a, data: default}, {dst: /b, data: default}]
    hooks: {apply: {before: [default]}}
  groups:
    - name: g
      ssh: {user: group}
      environment: {B: group}
      hooks: {apply: {before: [group], after: [group]}}
  hosts:
    - role: controller
      groups: [g]
      uploadBinary: false
      ssh: {address: a, bastion: {port: 22}}
      installFlags: [--profile c, --data-dir /own, -e C=host]
      files: [{dst: /b, data: host}]
      hooks: {apply: {before: [host]}}
    - ssh: {address: b}
    - openSSH: {address: c, disableMultiplexing: false, options: {forwardagent: false}}
    - hostname: d
`)
	a, b := c.Hosts[0], c.Hosts[1]
	require.Equal(t, config.Transport{SSH: &config.SSH{Address: "a", User: "group", Port: 2222, Bastion: &config.SSH{Address: "jump", User: "gate", Port: 22}}}, a.Transport)
	require.False(t, a.UploadBinary)
	require.Equal(t, "/own", a.DataDir)
	require.Equal(t, map[string]string{"A": "default", "B": "group", "C": "host"}, a.Environment)
	require.Equal(t, []string{"--debug", "--profile=c"}, a.InstallFlags)
	require.Len(t, a.Files, 2)
	require.Equal(t, []string{"default", "host"}, []string{a.Files[0].Data, a.Files[1].Data})
	require.Equal(t, config.Hook{Before: []string{"default", "group", "host"}, After: []string{"group"}}, a.Hooks.Apply)

	require.Equal(t, &config.SSH{Address: "b", User: "ops", Port: 2222, Bastion: &config.SSH{Address: "jump", User: "gate"}}, b.SSH)
	require.Equal(t, []string{"--debug", "--profile=a", "--profile=b"}, b.InstallFlags)
	require.Equal(t, config.Hook{Before: []string{"default"}}, b.Hooks.Apply)
	require.True(t, b.UploadBinary)

	require.Equal(t, config.Transport{OpenSSH: &config.OpenSSH{Address: "c", Options: map[string]string{"forwardagent": "no", "Compression": "yes"}}}, c.Hosts[2].Transport)
	require.False(t, c.Hosts[3].Reachable())
	require.Empty(t, c.Hosts[3].Files)
}

func TestHostNames(t *testing.T) {
	c := load(t, `spec: {hosts: [
  {ssh: {address: a, port: 2222}}, {ssh: {address: "::1"}}, {ssh: {address: "[::1]", port: 2222}}, {localhost: {enabled: true}},
  {hostname: east, ssh: {address: b, bastion: {address: e}}}, {hostname: west, ssh: {address: b, bastion: {address: w}}}]}`)
	var names []string
	for _, h := range c.Hosts {
		names = append(names, h.Name)
	}
	require.Equal(t, []string{"a", "[::1]:22", "[::1]:2222", "localhost", "east", "west"}, names)
}

func TestK0sctlFile(t *testing.T) {
	c := load(t, `
apiVersion: k0sctl.k0sproject.io/v1beta1
kind: cluster
spec:
  hosts:
    - role: controller
      os: "$EMPTY"
      ssh: {address: 192.0.2.1, keyPath: null}
      hooks: {backup: {before: [sync]}}
      installFlags:
        - --enable-worker
        - --no-taints
        - --enable-dynamic-config
        - "--labels 'a=b'"
        - --labels="c=d, e"
        - --taints
        - t=v:NoSchedule
        - --kubelet-extra-args "--max-pods 50 --node-labels=f=g --register-with-taints=u:NoExecute"
        - --profile='a b#c\d'
        - $EMPTY
  k0s: {version: 1.34.3+k0s.1, config: {spec: {api: {port: 6443}}}}
  options: {drain: {timeout: 90s, force: false}, concurrency: {limit: 3}}
---
apiVersion: k0s.k0sproject.io/v1beta1
kind: clusterconfig
spec: {api: {sans: [a]}}
`, "EMPTY=")
	h := c.Hosts[0]
	require.Equal(t, config.ControllerWorker, h.Role)
	require.True(t, h.NoTaints)
	require.Equal(t, []string{"--enable-dynamic-config", "--kubelet-extra-args=--max-pods=50", `--profile=a b#c\d`}, h.InstallFlags)
	require.Equal(t, []string{
		"install label a=b", "install label c=d", "install label e=", "install label f=g",
		"install taint t=v:NoSchedule", "install taint u:NoExecute",
	}, spell(h.Rules.Joined()))
	require.Equal(t, &config.K0s{Version: "v1.34.3+k0s.1", VersionChannel: "stable", DynamicConfig: true, Config: config.Document{
		"apiVersion": "k0s.k0sproject.io/v1beta1", "kind": "ClusterConfig",
		"spec": config.Document{"api": config.Document{"port": int64(6443), "sans": []any{"a"}}},
	}}, c.K0s)
	want := defaultOptions()
	want.Drain.Timeout, want.Drain.Force, want.Concurrency.Limit = new(90*time.Second), false, 3
	require.Equal(t, want, c.Options)
	require.Empty(t, c.Warnings)
	require.Equal(t, []string{"sync"}, c.Hosts[0].Hooks.Backup.Before)
}

func TestKubeadmUnwrapsKubeletArgs(t *testing.T) {
	c := load(t, `spec: {kubeadm: {version: 1.30.0, endpoint: "2001:db8::1"}, hosts: [
  {role: controller, ssh: {address: a}, installFlags: ['--kubelet-extra-args="--v=2 --node-labels=a=b"']},
  {role: worker, hostname: gone, reset: true}]}`)
	require.Equal(t, "v1.30.0", c.Kubeadm.Version)
	require.Equal(t, "[2001:db8::1]:6443", c.Kubeadm.Endpoint)
	require.Equal(t, []string{"--v=2"}, c.Hosts[0].InstallFlags)
	require.Equal(t, []string{"install label a=b"}, resolved(t, c, c.Hosts[0]))
	require.True(t, c.Hosts[1].Reset)
}
