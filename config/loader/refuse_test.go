package loader

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

// Each of these puts its argument into a file that is otherwise valid.
func inSpec(fields string) string { return "spec: {" + fields + "}" }
func onNode(fields string) string { return inSpec("hosts: [{hostname: a, " + fields + "}]") }
func onSSH(fields string) string  { return inSpec("hosts: [{ssh: {address: a}, " + fields + "}]") }
func onK0s(fields string) string {
	return inSpec("k0s: {}, hosts: [{role: single, ssh: {address: a}, " + fields + "}]")
}

func onKubeadm(fields string) string {
	return strings.Replace(onK0s(fields), "k0s: {}", "kubeadm: {version: v1.34.3}", 1)
}

type badFile struct{ text, want string }

// badShapes are files that the schema refuses too.
func badShapes() []badFile {
	return []badFile{
		{"[a]", "expected a map of fields for the file"},
		{"apiVersion: nodectl/v2\nkind: Cluster", `did you mean "nodectl/v1"?`},
		{"apiVersion: nodectl/v1\nkind: Clutter", "write Cluster"},
		{"hosts: []", "move it under spec"},
		{inSpec("host: []"), `1:8: unknown field "host" in spec; did you mean "hosts"?`},
		{inSpec("hosts: {hostname: a}"), "expected a list"},
		{inSpec("defaults: {hostname: a}"), "can't be inherited"},
		{inSpec("groups: [{nodes: [a]}]"), "a group needs a name"},
		{inSpec("options: {drain: {timeout: 30}}"), "duration with its unit"},
		{inSpec("options: {concurrency: {workerDisruptionPercent: 101}}"), "from 0 to 100"},
		{inSpec("options: {prune: maybe}"), "true or false"},
		{inSpec("hosts: [{ssh: {address: a, port: 1.5}}]"), "whole number"},
		{inSpec("hosts: [{ssh: {address: a, bastion: {address: b, keypath: k}}}]"), `did you mean "keyPath"?`},
		{inSpec("hosts: [{winRM: {address: a}}]"), "winRM: nodectl manages Linux hosts only"},
		{inSpec("hosts: [{winrm: {address: a}}]"), "winrm: nodectl manages Linux hosts only"},
		{strings.Replace(onKubeadm(""), "version: v1.34.3", "", 1), "spec.kubeadm needs a version"},
		{strings.Replace(onKubeadm(""), "v1.34.3", "1.34", 1), "full Kubernetes version"},
		{strings.Replace(onKubeadm(""), "v1.34.3", "v1.34.3, config: [{a: b}]", 1), "one of kubeadm's kinds"},
		{onNode("role: wroker"), `did you mean "worker"?`},
		{onNode("role:worker"), "space after the colon"},
		{onNode("labels: {aply: [a=b]}"), `did you mean "apply"?`},
		{onNode("labels: {apply: [a=b], c: d}"), "move it under one of them"},
		{onNode("labels: {a: [b]}"), "expected a single value"},
		{onNode("annotations: {install: [a=b]}"), "move them to apply"},
		{onK0s("hooks: {aply: {}}"), `did you mean "apply"?`},
		{onK0s("environment: [A=b]"), "expected a map of NAME: value"},
	}
}

func badValues() []badFile {
	return []badFile{
		{"", "f:1:1: found no cluster"},
		{"apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster", "nodectl import"},
		{"spec:\n---\nspec:", "f:3:1: this is a second cluster"},
		{"spec:\n---\n{apiVersion: v1, kind: Pod}", "metadata.name"},
		{"spec:\n---\n{apiVersion: k0s.k0sproject.io/v1beta1, kind: ClusterConfig}", "add spec.k0s"},
		{"spec:\n---\n{apiVersion: v1, kind: A, metadata: {name: a}, n: .inf}", "JSON has no such number"},
		{"spec:\n  hosts:\n\t- hostname: a", "f:3:1: YAML can't be indented with tabs"},
		{"spec:\n  hosts:\n    - hostname: a\n    \trole: worker", "f:4:5: YAML can't be indented with tabs"},
		{"kind:\u00a0Cluster\nspec:", "f:1:6: this is a no-break or wide space"},
		{"```yaml\nspec:\n```", "f:1:1: this is a Markdown fence"},
		{"spec:\n# caf\xe9\n", "f:2:6: this is not UTF-8"},
		{"s\x00p\x00", "f:1:2: this is not UTF-8"},
		{"spec:\n  hosts: *all", "f:2:10: this alias has no anchor"},
		{"spec: &a {hosts: [*a]}", "inside the value that it refers to"},
		{"spec:\nspec:", `f:2:1: "spec" is given twice`},
		{"metadata:\n  name:\u00a0prod", "f:2:3: there is a no-break or wide space"},

		{onNode("labels: [“a=b”]"), "curly quote"},
		{onNode("labels: [a=“b”]"), "curly quotes"},
		{onNode("labels: [a-]"), `list "a" under delete`},
		{onNode("taints: ['a:NoSchedule-']"), `list "a:NoSchedule" under delete`},
		{onNode("labels: [a=" + strings.Repeat("x", 64) + "]"), "has 64 characters; shorten it to 63"},
		{onNode("labels: [a]"), "write a=value, or a= for an empty one"},
		{onNode("labels: ['a:b']"), "write key=value"},
		{onNode("labels: ['a=b:NoSchedule']"), "move it to taints"},
		{onNode("labels: [a=b, a=c]"), "two values"},
		{onNode("labels: [a=$UNSET]"), "variable UNSET is not set"},
		{onNode("labels: ['a=${']"), "does not start a valid variable"},
		{onNode("labels: [{key: a, valeu: b}]"), `did you mean "value"?`},
		{onNode("labels: {delete: [a=b]}"), "write a alone"},
		{onNode("labels: {apply: [a=b], delete: [a]}"), "deleted here and applied"},
		{onNode("taints: {apply: ['a:NoExecute'], delete: [a]}"), "deleted here and applied"},
		{onNode("taints: [a=b]"), "has no effect"},
		{onNode("taints: ['a:noschedule']"), `did you mean "NoSchedule"?`},
		{onNode("labels: [group.nodectl/a=b]"), "nodectl's own"},
		{onNode("annotations: {delete: [record.nodectl/a]}"), "nodectl's own"},
		{onNode("labels: {delete: [kubernetes.io/os]}"), "the kubelet owns"},
		{onNode("labels: [beta.kubernetes.io/arch=a]"), "the kubelet owns"},
		{onNode("taints: {delete: [node.kubernetes.io/not-ready]}"), "Kubernetes adds and removes"},
		{onNode("labels: {install: [a=b]}"), "this host has no transport"},
		{onSSH("labels: {install: [node-role.kubernetes.io/x=]}"), "move it to labels.apply"},
		{onSSH("installFlags: [--labels=kops.k8s.io/instancegroup=a]"), "a kubelet may not set"},
		{onNode("labels: [apply: &a [a=b], a=c]"), `has two values, "c" here and "b"`},
		{onNode("labels: {apply: &a {a: }, delete: *a}"), "deleted here and applied"},
		{onNode("taints: {apply: ['a:NoExecute'], delete: &a [a, b]}"), "deleted here and applied"},
		{onSSH("labels: {install: [a=b]}, installFlags: [--labels=a=c]"), "two values"},
		{onSSH("labels: {install: [topology.kubernetes.io/zone=a], apply: [topology.kubernetes.io/zone=b]}"), "would put back"},
		{onSSH("labels: {install: [topology.kubernetes.io/zone=a], delete: [topology.kubernetes.io/zone]}"), "would put back"},

		{onSSH("installFlags: [--v=2]"), "needs spec.kubeadm or spec.k0s"},
		{onSSH("privateAddress: 192.0.2.1"), "needs spec.kubeadm or spec.k0s"},
		{onSSH("reset: true"), "needs spec.kubeadm or spec.k0s"},
		{onSSH("dataDir: /a"), "add spec.k0s"},
		{onSSH("localhost: {enabled: true}"), "one transport"},
		{onKubeadm("k0sBinaryPath: k0s"), "is for k0s"},
		{onKubeadm("installFlags: [--enable-worker]"), "a flag of k0s"},
		{onK0s("os: windows"), "os: windows is not supported"},
		{onK0s(`installFlags: ["--a=b\nc"]`), "control character"},
		{onK0s(`dataDir: "/a\tb"`), "control character"},
		{onK0s(`installFlags: ["--a='b"]`), "open quote"},
		{onK0s(`installFlags: [--labels=a=b, c=d]`), "not a flag"},
		{onK0s(`installFlags: ["--kubelet-extra-args=\"--a='b c'\""]`), "can't contain a space"},
		{onK0s("dataDir: /a, installFlags: [--data-dir=/b]"), "contradicts dataDir"},
		{onK0s("environment: {1A: b}"), "environment variable's name"},
		{onK0s("useExistingK0s: true, uploadBinary: true"), "installs no binary"},
		{onK0s("files: [{src: missing}]"), "no such file"},
		{onK0s("files: [{src: 'ftp://a/b'}]"), "http:// or https://"},
		{onK0s("files: [{data: a}]"), "needs a dst"},
		{onK0s("files: [{dst: a}]"), "either src or data"},
		{onK0s("files: [{dst: a, data: a}, {dst: ./a, data: b}]"), "also written"},
		{onK0s("files: [{dst: a, data: a, perm: 420}]"), "decimal 420 is 0644"},

		{inSpec("hosts: [{role: worker}]"), "needs a transport"},
		{inSpec("hosts: [{}]"), "needs a transport"},
		{inSpec("hosts: [{ssh: }]"), "needs a transport"},
		{inSpec("hosts: [{ssh: {}}]"), "ssh needs an address"},
		{inSpec("hosts: [{ssh: {address: -oProxyCommand}}]"), "invalid address"},
		{inSpec("hosts: [{ssh: {address: 'a:22'}}]"), "in the fields user and port"},
		{inSpec("hosts: [{openSSH: {address: a, user: -l}}]"), "leading dash"},
		{inSpec("hosts: [{ssh: {address: a, hostKey: b}}]"), "fingerprint"},
		{inSpec("hosts: [{hostname: a}, {hostname: A}]"), "has the name of"},
		{inSpec("hosts: [{ssh: {address: a}}, {hostname: b, openSSH: {address: a, port: 22}}]"), "has the address of"},
		{inSpec("groups: [{name: gpu}], hosts: [{hostname: a, groups: [gpus]}]"), `did you mean "gpu"?`},
		{inSpec("groups: [{name: a}, {name: a}]"), "defined twice"},
		{inSpec("groups: [{name: a, selector: ''}]"), "selector is empty"},
		{inSpec("groups: [{name: a, selector: 'a b'}]"), "invalid selector"},
		{inSpec("groups: [{name: a, nodes: ['a[']}]"), "malformed glob"},
		{inSpec("groups: [{name: a, nodes: ['!a']}]"), "only exclusions"},
		{inSpec("groups: [{name: a, nodes: [a, !b ]}]"), "in quotes"},
		{inSpec("groups: [{name: a, selector: k=old, labels: [k=new]}]"), "never settle"},
		{inSpec("defaults: {labels: [k=v]}, groups: [{name: a, selector: '!k'}]"), "never settle"},
		{inSpec("groups: [{name: a, labels: [k=1]}, {name: b, labels: [k=2]}], hosts: [{hostname: h, groups: [a, b]}]"), "set the key on host h"},
		{inSpec("options: {prune: true}"), "needs metadata.name"},
		{inSpec("manifests: [missing.yaml]"), "no such file"},
		{inSpec("manifests: ['https://example.com/a.yaml']"), "local files"},
		{strings.Replace(onKubeadm(""), "v1.34.3", "v1.29.9", 1), "too old"},
		{strings.Replace(onKubeadm(""), "v1.34.3", "v1.34.3, config: [{kind: JoinConfiguration}, {kind: JoinConfiguration}]", 1), "two documents of kind"},
		{strings.Replace(onKubeadm(""), "v1.34.3", "v1.34.3, config: [{kind: ClusterConfiguration, kubernetesVersion: v1.33.4}]", 1), "differs from version"},
		{"apiVersion: k0sctl.k0sproject.io/v1beta1\n" + onKubeadm(""), "one distribution"},
		{inSpec("k0s: , hosts: [{ssh: {address: a}}]"), "needs a role"},
		{inSpec("k0s: , hosts: [{role: worker, ssh: {address: a}}]"), "needs a controller"},
		{inSpec("k0s: , hosts: [{role: controller, ssh: {address: a}}, {role: worker, ssh: {address: b}, installFlags: [--single]}]"), "is for a controller"},
		{inSpec("k0s: , hosts: [{role: single, ssh: {address: a}}, {hostname: b}]"), "cluster of one host"},
		{inSpec("k0s: , hosts: [{role: controller, ssh: {address: a}, labels: [a=b]}]"), "has no Node"},
		{inSpec("k0s: , hosts: [{role: controller, ssh: {address: a}}, {hostname: b, environment: {A: b}}]"), "needs a connection to the host"},
		{inSpec("kubeadm: {version: v1.34.3, localBalancer: false}, defaults: {role: controller}, hosts: [{ssh: {address: a}}, {ssh: {address: b}}]"), "need spec.kubeadm.endpoint"},
	}
}

func TestOneMistakeGetsOneMessage(t *testing.T) {
	for _, bad := range append(badShapes(), badValues()...) {
		t.Run(bad.want, func(t *testing.T) {
			_, err := tryLoad(bad.text)
			require.ErrorContains(t, err, bad.want, bad.text)
			var problems config.Problems
			require.ErrorAs(t, err, &problems)
			require.Len(t, problems, 1, bad.text)
		})
	}
}

func TestEveryProblemAtOnce(t *testing.T) {
	_, err := tryLoad(`x-shared: &shared [a]
spec:
  hosts:
    - {hostname: a, labels: *shared, rol: worker}
    - {hostname: a, labels: *shared}
`)
	var problems config.Problems
	require.ErrorAs(t, err, &problems)
	var places []string
	for _, p := range problems {
		places = append(places, p.Pos.String())
	}
	require.Equal(t, []string{"f:1:20", "f:4:38", "f:5:7"}, places)
	require.Len(t, strings.Split(err.Error(), "\n"), 3)
}

func TestMessagesKeepSecrets(t *testing.T) {
	for _, fields := range []string{
		"environment: {A=hunter2}", "environment: [A=hunter2]", "environment: {A: [hunter2]}", `environment: {A: "hunter2\n"}`,
		"environment: {A: *hunter2}", "environment: {A: !hunter2 }", "environment: {a-b: hunter2}", "environment: {A: “hunter2”}",
		"installFlags: [-e hunter2]", "installFlags: [-e a-b=hunter2]", "installFlags: [--token a hunter2]",
		"files: [{data: hunter2}]", "files: [{data: {hunter2: a}, dst: a}]", "files: [{src: 'ftp://a:hunter2@b'}]",
	} {
		_, err := tryLoad(onK0s(fields))
		require.Error(t, err, fields)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOnlyMisspellingsGetASuggestion(t *testing.T) {
	for text, want := range map[string]string{
		inSpec("hosts: [{ssh: {address: a, prot: 22}}]"):    "port",
		inSpec("hosts: [{ssh: {address: a, key_path: k}}]"): "keyPath",
		onNode("label: [a=b]"):                              "labels",
		inSpec("hosts: [{ssh: {address: a, host: b}}]"):     "",
		inSpec("hosts: [{ssh: {address: a, root: b}}]"):     "",
		onNode("host: b"):                                   "",
		onNode("preset: small"):                             "",
		onNode("nodeTaints: [a]"):                           "",
		onNode("ip: b"):                                     "",
	} {
		_, err := tryLoad(text)
		if want == "" {
			require.Error(t, err, text)
			require.NotContains(t, err.Error(), "did you mean", text)
		} else {
			require.ErrorContains(t, err, `did you mean "`+want+`"?`)
		}
	}
}
