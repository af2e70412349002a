package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// flagged is one host and its Node, which each apply changes as a real run would.
type flagged struct {
	t     *testing.T
	facts *plan.Facts
	nodes []*corev1.Node
}

func newFlagged(t *testing.T, flags map[config.Key]string) *flagged {
	f := &flagged{t, member("a"), []*corev1.Node{node("a")}}
	f.facts.Flags = flags
	return f
}

func (f *flagged) apply(name, group string, options plan.Options) *plan.Plan {
	cluster := load(f.t, fmt.Sprintf(`
		metadata: {name: %s}
		spec:
		  groups:
		    - {name: gpu, labels: {install: [gpu=yes, disk=ssd]}, taints: {install: ["gpu:NoSchedule"]}}
		    - {name: web, labels: {install: [web=yes]}}
		  hosts: [{ssh: {address: a}, groups: [%s]}]`, name, group))
	p := plan.Build(cluster, observe(cluster, f.nodes, f.facts), options)
	f.facts.Flags, f.nodes = plan.Edited(f.facts.Flags, p.Hosts[0].Flags), applied(p)
	f.facts.InstallNote = plan.EditedInstallNote(f.facts.InstallNote, name, p.Hosts[0].Flags)
	return p
}

func TestDroppedInstallKeysAreLeftovers(t *testing.T) {
	f := newFlagged(t, map[config.Key]string{label("theirs"): "1"})
	f.apply("site", "gpu", plan.Options{})
	f.facts.Flags[label("disk")] = "edited"
	require.Empty(t, f.apply("site", "web", plan.Options{}).Consent())
	p := f.apply("site", "web", plan.Options{})
	require.False(t, p.Pending())
	require.Equal(t, "label gpu, taint gpu:NoSchedule", plan.Keys(p.Nodes[0].Leftovers))

	require.Empty(t, f.apply("other", "", plan.Options{Prune: true}).Hosts[0].Flags)
	require.Equal(t, []string{"prunes install keys on 1 host"}, f.apply("site", "web", plan.Options{Prune: true}).Consent())
	require.Equal(t, map[config.Key]string{label("theirs"): "1", label("disk"): "edited", label("web"): "yes"}, f.facts.Flags)

	f.facts.Flags[label("gpu")] = "yes"
	require.False(t, f.apply("site", "web", plan.Options{Prune: true}).Pending(), "someone else put it back")
}

func TestInstallKeysOfAHostWithNoNote(t *testing.T) {
	f := newFlagged(t, nil)
	f.apply("site", "gpu", plan.Options{})
	f.facts.InstallNote = ""
	require.False(t, f.apply("site", "gpu", plan.Options{Prune: true}).Pending())
	f.apply("site", "web", plan.Options{})
	require.False(t, f.apply("site", "web", plan.Options{}).Pending())
	f.apply("site", "web", plan.Options{Prune: true})
	require.Equal(t, map[config.Key]string{label("web"): "yes"}, f.facts.Flags, "the group's label told whose they were")
}

func TestInstallKeysAreTakenOver(t *testing.T) {
	f := newFlagged(t, nil)
	f.apply("old", "web", plan.Options{})
	f.nodes = []*corev1.Node{node("a")}
	require.Equal(t, []string{"takes over another file's install keys on 1 host"}, f.apply("new", "", plan.Options{TakeOver: "old"}).Consent())
	p := f.apply("new", "", plan.Options{TakeOver: "old"})
	require.Empty(t, p.Failures)
	require.False(t, p.Pending())
	f.apply("new", "", plan.Options{Prune: true})
	require.Empty(t, f.facts.Flags)
}

func TestAnUnreadableInstallNotePrunesNothing(t *testing.T) {
	f := newFlagged(t, map[config.Key]string{label("gpu"): "yes"})
	f.facts.InstallNote = `{"record.nodectl/site":{"version":2,"labels":{"gpu":"yes"}}}`
	require.Contains(t, failures(f.apply("site", "web", plan.Options{Prune: true})), "install-keys is unreadable")
	require.Contains(t, f.facts.Flags, label("gpu"))
	require.Contains(t, f.facts.InstallNote, `"version":2`)
}
