package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

const reviewedFile = `spec:
  kubeadm: {version: v1.34.3, binaries: /checkout/bin}
  hosts:
    - {role: controller, ssh: {address: c1, keyPath: /keys/a}, labels: [a=1], environment: {PASSWORD: hunter2}, hooks: {apply: {before: [echo one]}}}
    - {role: worker, ssh: {address: w1}}`

// review is all that a plan's ID is made from.
type review struct {
	file    string
	c1      *plan.Facts
	nodes   []*corev1.Node
	content map[string]string
	edit    func(*plan.Plan)
}

func reviewedID(t *testing.T, change func(*review)) string {
	r := &review{file: reviewedFile, c1: controller("c1"), edit: func(*plan.Plan) {}, content: map[string]string{"/checkout/bin": "x", "/other/bin": "x", "/checkout/f": "y"}}
	r.nodes = []*corev1.Node{ready(node("c1"), "v1.34.3"), ready(node("w1"), "v1.34.3")}
	r.nodes[0].UID, r.nodes[1].UID = "uid-c1", "uid-w1"
	r.c1.Settings = []plan.Setting{{Name: "password", Old: "old", New: "new", Secret: true}}
	r.c1.StaleFiles = []plan.Upload{{Src: "/checkout/f", Dst: "/etc/f", Op: plan.Add}}
	change(r)
	cluster := load(t, r.file)
	p := plan.Build(cluster, observe(cluster, r.nodes, r.c1, member("w1")), plan.Options{})
	require.Empty(t, p.Failures)
	r.edit(p)
	id, err := p.Identify(r.nodes, func(source string) (string, error) { return r.content[source], nil })
	require.NoError(t, err)
	require.Len(t, id, 32)
	return id
}

func replacing(old, text string) func(*review) {
	return func(r *review) { r.file = strings.Replace(r.file, old, text, 1) }
}

// laterTask is a kind of step that the ID's code has never seen.
type laterTask struct {
	plan.Restart
	hidden map[string]*[]byte
}

func withLaterTask(secret string) func(*review) {
	return func(r *review) {
		r.edit = func(p *plan.Plan) {
			p.Hosts[0].Steps[0].Task = laterTask{hidden: map[string]*[]byte{"key": new([]byte(secret))}}
		}
	}
}

func TestTheIDCoversAllThatThePlanDoes(t *testing.T) {
	seen := map[string]string{}
	for name, change := range map[string]func(*review){
		"nothing":              func(*review) {},
		"a label":              replacing("a=1", "a=2"),
		"a hook's text":        replacing("echo one", "echo two"),
		"the environment":      replacing("hunter2", "hunter3"),
		"a Node's old value":   func(r *review) { r.nodes[0].Labels["a"] = "0" },
		"a hidden new value":   func(r *review) { r.c1.Settings[0].New = "newer" },
		"a hidden old value":   func(r *review) { r.c1.Settings[0].Old = "older" },
		"a file's content":     func(r *review) { r.content["/checkout/f"] = "z" },
		"a program's content":  func(r *review) { r.content["/checkout/bin"] = "z" },
		"a new kind of step":   withLaterTask("one"),
		"that step's value":    withLaterTask("two"),
		"the secret Node UID":  func(r *review) { r.nodes[0].UID = "another" },
		"the secret machine":   func(r *review) { r.c1.MachineID = "another" },
		"a manifest's content": func(r *review) { r.edit = withManifest("one") },
		"another content":      func(r *review) { r.edit = withManifest("two") },
	} {
		id := reviewedID(t, change)
		require.NotContains(t, seen, id, "%s gives the same ID as %s", name, seen[id])
		seen[id] = name
	}
}

func withManifest(password string) func(*plan.Plan) {
	return func(p *plan.Plan) {
		p.Manifests = []plan.Manifest{{Object: config.Document{"data": config.Document{"password": password}}, Op: plan.Add}}
	}
}

func TestTheIDIgnoresWhatChangesNothing(t *testing.T) {
	want := reviewedID(t, func(*review) {})
	for name, change := range map[string]func(*review){
		"a comment":          replacing("spec:", "# Reviewed.\nspec:"),
		"another checkout":   replacing("/checkout/bin", "/other/bin"),
		"another login key":  replacing("/keys/a", "/keys/b"),
		"the clock":          func(r *review) { r.c1.ClockSkew = time.Second },
		"an unrelated Node":  func(r *review) { r.nodes = append(r.nodes, ready(node("x"), "v1.34.3")) },
		"an unrelated label": func(r *review) { r.nodes[0].Labels["other"] = "1" },
		"a heartbeat": func(r *review) {
			r.nodes[0].ResourceVersion, r.nodes[0].Status.Conditions[0].LastHeartbeatTime = "2", metav1.Now()
		},
	} {
		require.Equal(t, want, reviewedID(t, change), name)
	}
}

func TestThereIsNoIDWithoutASecretKey(t *testing.T) {
	id, err := plan.Build(load(t, "spec: {}"), plan.Snapshot{}, plan.Options{}).Identify(nil, nil)
	require.NoError(t, err)
	require.Empty(t, id)
}
