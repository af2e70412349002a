//go:build linux

package smoke

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPlanApplyAndSettle(t *testing.T) {
	s := newServer(t, "a", "b.example.com", "c", "uncovered")
	s.api.patch("c", `{"metadata":{"labels":{"rack":"r1","old":"x"}},"spec":{"taints":[{"key":"gone","effect":"NoSchedule"},{"key":"theirs","effect":"NoSchedule"}]}}`)
	s.write(`spec:
		  defaults: {labels: {version: 1.10}}
		  hosts:
		    - hostname: A
		    - hostname: b
		    - hostname: c
		      labels: {apply: [rack=r2], delete: [old]}
		      taints: {apply: ["gpu=yes:NoSchedule"], delete: [gone]}
		      annotations: {note: "row 3, left"}`)
	const diff = `2 Nodes: a, b.example.com
  + label version=1.10

Node c
  - label old=x
  ~ label rack: r1 -> r2
  + label version=1.10
  - taint gone:NoSchedule
  + taint gpu=yes:NoSchedule
  + annotation note="row 3, left"

Plan: 5 to add, 1 to change, 2 to delete on 3 Nodes.
`
	require.Empty(t, requests(t, s.Audit, func() {
		r := s.exits(2, "plan", "--detailed-exitcode")
		require.Regexp(t, "^"+regexp.QuoteMeta(diff)+"Plan ID: [0-9a-f]{32}\n$", r.stdout)
		require.Contains(t, r.stderr, "Cluster: "+s.Config.Host+", from kubectl's defaults (context bed)")
		require.Equal(t, r.stdout, s.ok("apply", "--dry-run").stdout)
	}).Writes())

	events := requests(t, s.Audit, func() { require.Equal(t, diff+"Done: changed 3 Nodes.\n", s.ok("apply").stdout) })
	require.Len(t, only(events, "list", "nodes"), 1)
	require.Len(t, events.Writes(), 3)
	require.Equal(t, map[string]string{"rack": "r2", "version": "1.10"}, s.api.labels("c"))
	require.Equal(t, []string{"theirs:NoSchedule", "gpu=yes:NoSchedule"}, s.api.taints("c"))
	require.JSONEq(t, `{"version":1,"labels":{"version":"1.10"}}`, s.api.node("a").Annotations["nodectl/record"])
	require.Empty(t, s.api.labels("uncovered"))
	require.Len(t, requests(t, s.Audit, func() { s.ok("apply") }), 1)
	s.settled()
}

func TestJSONAfterPartialFailure(t *testing.T) {
	s := newServer(t, "a")
	s.write(`spec: {hosts: [{hostname: missing, labels: [k=v]}, {hostname: a, labels: [k=]}]}`)
	require.JSONEq(t, `{
		"version": 1, "command": "apply", "ok": false, "server": "`+s.Config.Host+`", "why": "from --kubeconfig (context bed)",
		"plan": {
			"pending": true, "refused": false, "executed": true, "consent": [], "hosts": [], "manifests": [], "impact": [],
			"totals": {"add": 1, "update": 0, "delete": 0, "nodes": 1, "hosts": 0, "manifests": 0, "leftovers": 0},
			"nodes": [{"name": "a", "done": true, "changes": [{"op": "add", "kind": "label", "key": "k", "new": ""}]}]
		},
		"notices": [],
		"errors": [{"subject": "host missing", "phase": "plan", "message": "no Node is named \"missing\": if it has another name, give that as hostname"}]
	}`, s.exits(1, "apply", "-o", "json", "--kubeconfig", s.Tool.Kubeconfig).stdout)
}

func TestAPIOnlyUsesNoSSH(t *testing.T) {
	s := newServer(t, "a")
	// Nothing listens on the port, so any attempt would fail the run.
	s.write(`spec: {hosts: [{hostname: a, role: controller, ssh: {address: 127.0.0.1, port: 1}, labels: [k=v]}]}`)
	s.ok("apply", "--api-only", "--kubeconfig", s.Tool.Kubeconfig)
	require.Equal(t, "v", s.api.labels("a")["k"])
	s.fails([]string{"plan", "--kubeconfig", s.Tool.Kubeconfig}, "host a: connect")
}

func TestGroupsAndLimits(t *testing.T) {
	s := newServer(t, "a", "b", "web-1")
	s.addNode("pooled", map[string]string{"pool": "infra"})
	declare := func(groups, extra string) {
		s.write(`spec:
			  groups:
			    - {name: gpu, labels: [kind=gpu]}
			    - {name: infra, selector: pool=infra, nodes: ["web-*"], labels: [kind=infra]}
			%s
			  hosts: [{hostname: a, groups: [%s]}, {hostname: b, groups: [gpu], labels: [kind=own]}]`, extra, groups)
	}
	declare("gpu", "")
	s.fails(words("apply --max-changes 3"), "it changes 4 Nodes, and --max-changes allows 3")
	s.fails(words("apply --limit typo"), "--limit typo matches no host")
	s.fails([]string{"apply", "--limit", ""}, "matches no host")
	require.Contains(t, s.ok("apply", "--limit", "infra", "--max-changes", "2").stdout, "changed 2 Nodes")
	require.Empty(t, s.api.labels("a"))
	require.Equal(t, map[string]string{"kind": "infra"}, s.api.labels("web-1"))
	s.ok("apply", "--limit", "a,b*")
	require.Equal(t, map[string]string{"kind": "gpu", "group.nodectl/gpu": "true"}, s.api.labels("a"))
	require.Equal(t, "own", s.api.labels("b")["kind"])

	declare("", "")
	require.Contains(t, s.ok("apply").stdout, "(left the group)")
	require.Equal(t, map[string]string{"kind": "gpu"}, s.api.labels("a"))

	declare("", "    - {name: none, nodes: [nothing]}")
	s.fails(words("plan"), "group none: plan: it matches no Node")
	declare("", "    - {name: rival, nodes: [pooled], labels: [kind=rival]}")
	s.fails(words("plan"), "node pooled", "infra", "rival")
	declare("", "    - {name: restless, nodes: [a], labels: [pool=infra]}")
	require.Empty(t, requests(t, s.Audit, func() { s.fails(words("apply"), "would never settle") }).Writes())
}

func TestPrune(t *testing.T) {
	s := newServer(t, "a", "b", "dropped")
	s.api.patch("a", `{"metadata":{"labels":{"was-there":"1","theirs":"1"}}}`)
	s.write(`{metadata: {name: one}, spec: {hosts: [{hostname: a, labels: [moved=1, was-there=1, edited=1]}, {hostname: dropped, taints: ["t:NoSchedule"]}]}}`)
	s.ok("apply")
	s.writeFile("two.yaml", `{metadata: {name: two}, spec: {hosts: [{hostname: a, labels: [of-two=1]}]}}`)
	s.ok("apply", "-c", "two.yaml", "--prune")
	s.api.patch("a", `{"metadata":{"labels":{"edited":"by-hand"}}}`)

	s.write(`{metadata: {name: one}, spec: {hosts: [{hostname: a}, {hostname: b, labels: [moved=1]}]}}`)
	require.Contains(t, s.ok("apply").stdout, "(--prune removes them)\n  label moved=1 on a\n  taint t:NoSchedule on dropped\n")
	s.settled()
	s.fails(words("apply --prune"), "prunes 2 Nodes", "--yes")
	require.Contains(t, s.api.labels("a"), "moved")
	s.ok("apply", "--prune", "--yes")
	require.Equal(t, map[string]string{"was-there": "1", "theirs": "1", "edited": "by-hand", "of-two": "1"}, s.api.labels("a"))
	require.Equal(t, map[string]string{"moved": "1"}, s.api.labels("b"))
	require.NotContains(t, s.api.taints("dropped"), "t:NoSchedule")
	require.Empty(t, s.api.node("dropped").Annotations)
	s.settled("--prune")

	s.write(`{metadata: {name: one}, spec: {hosts: [{hostname: a, labels: [of-two=2]}, {hostname: b, labels: [moved=1]}]}}`)
	require.Contains(t, s.fails(words("apply"), "overwrites another file's keys").stdout, "(written by file two)")

	s.write(`{metadata: {name: one}, spec: {options: {prune: true}, hosts: [{hostname: b}]}}`)
	s.api.patch("b", `{"metadata":{"annotations":{"record.nodectl/one":"{\"version\":1,\"labels\":{\"moved\""}}}`)
	s.fails(words("apply --yes"), "node b", "record.nodectl/one is unreadable")
	require.Contains(t, s.api.labels("b"), "moved")

	s.write(`spec: {hosts: [{hostname: a}]}`)
	s.fails(words("apply --prune --yes"), "metadata.name")
}

func TestImpact(t *testing.T) {
	s := newServer(t)
	s.addNode("a", map[string]string{"gpu": "yes", "disk": "ssd"})
	s.addNode("b", map[string]string{"disk": "ssd"})
	driver := s.api.createDaemonSet("driver", map[string]string{"gpu": "yes"})
	s.api.createPod("driver-1", func(pod *core.Pod) {
		pod.Spec.NodeName = "a"
		pod.OwnerReferences = []meta.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: driver.Name, UID: driver.UID, Controller: new(true)}}
	})
	s.api.createPod("trainer", func(pod *core.Pod) { pod.Spec.NodeName, pod.Spec.NodeSelector = "a", map[string]string{"gpu": "yes"} })
	s.api.createPod("movable", func(pod *core.Pod) { pod.Spec.NodeName, pod.Spec.NodeSelector = "a", map[string]string{"disk": "ssd"} })

	s.write(`spec: {hosts: [{hostname: a, labels: [new=1], annotations: {a: b}, taints: ["t:NoSchedule"]}]}`)
	require.Empty(t, only(requests(t, s.Audit, func() { s.ok("apply") }), "list", "pods"))

	s.write(`spec: {hosts: [{hostname: b, taints: ["t:NoExecute"]}]}`)
	require.Contains(t, s.ok("plan").stdout, "Impact\n  no running pod is affected\n")

	s.write(`spec: {hosts: [{hostname: a, labels: {delete: [gpu, disk]}}]}`)
	require.Contains(t, s.fails(words("apply"), "takes DaemonSet pods off 1 Node").stdout,
		"Impact\n  1 pod removed by a DaemonSet: default/driver-1\n  1 pod left with no Node to start on again: default/trainer\n\n")
	require.Contains(t, s.api.labels("a"), "gpu")

	s.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Path, "daemonsets") {
			refuse(w, http.StatusInternalServerError, meta.StatusReasonInternalError)
			return
		}
		server.ServeHTTP(w, r)
	})
	s.fails(words("apply"), "has an impact that couldn't be read")

	s.restrict("list")
	require.Regexp(t, `Impact\n  unknown: .*daemonsets.*forbidden`, s.ok("plan").stdout)
}

func TestStatus(t *testing.T) {
	s := newServer(t, "b", "stray")
	s.addNode("a", map[string]string{"first": "1"}) // The server tracks no writers of a Node that began with nothing.
	s.write(`metadata: {name: prod}
		spec:
		  groups: [{name: gpu, labels: [kind=gpu]}]
		  hosts: [{hostname: a, groups: [gpu]}, {hostname: b}, {hostname: absent}]`)
	s.ok("apply", "--limit", "a")
	s.api.patch("a", `{"metadata":{"labels":{"kind":"cpu"},"annotations":{"note":"\u001b[2J\u009b"}}}`)
	require.Equal(t, `HOST    NODE   ROLE  GROUPS  VERSION  READY    DRIFT
a       a      -     gpu     -        unknown  1 key
b       b      -     -       -        unknown  none
absent  -      -     -       -        -        no Node
-       stray  -     -       -        unknown  not in file
`, s.exits(1, "status").stdout)

	explained := s.ok("status", "a", "--no-color").stdout
	require.Contains(t, explained, "label kind=cpu\n  apply    kind=gpu at cluster.yaml:3:33, from group gpu\n  writers  someone-else\n  apply will update it\n")
	require.Contains(t, explained, "nodectl, from file prod")
	asJSON := s.ok("status", "a", "-o", "json").stdout
	require.True(t, json.Valid([]byte(asJSON)))
	require.False(t, strings.ContainsAny(explained+asJSON, "\x1b\u009b"))
	s.fails(words("status typo"), `no Node or host is named "typo"`)
}

func TestManifests(t *testing.T) {
	s := newServer(t)
	s.write("spec: {manifests: [objects.yaml], groups: [{name: all, nodes: ['*'], allowEmpty: true}]}")
	objects := `apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: racks.example.com}
		spec:
		  group: example.com
		  scope: Namespaced
		  names: {kind: Rack, plural: racks}
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
		---
		{apiVersion: example.com/v1, kind: Rack, metadata: {name: r1, annotations: null}}
		---
		{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: first-secret}}`
	s.writeFile("objects.yaml", objects)
	require.Contains(t, s.ok("apply").stdout, "3 manifests to apply")
	require.Empty(t, requests(t, s.Audit, func() { s.ok("apply") }).Writes())

	s.writeFile("objects.yaml", strings.Replace(objects, "first-secret", "second-secret", 1))
	r := s.ok("apply", "--debug")
	require.Contains(t, r.stdout, "Manifests\n  ~ secret/s\n")
	require.NotContains(t, r.String(), "-secret")
	secret, err := s.Client.CoreV1().Secrets("default").Get(t.Context(), "s", meta.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, "second-secret", string(secret.Data["key"]))
	s.settled()
}
