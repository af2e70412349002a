package plan_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// Few keys and values make for many collisions.
func someKeys() []config.Key {
	return []config.Key{
		label("a"), label("b"), label("topology.kubernetes.io/zone"),
		{Kind: config.Taint, Name: "a", Effect: "NoSchedule"},
		{Kind: config.Taint, Name: "a", Effect: "NoExecute"},
		{Kind: config.Taint, Name: "b", Effect: "NoSchedule"},
		{Kind: config.Annotation, Name: "a"},
	}
}

func someValue() *rapid.Generator[string] { return rapid.SampledFrom([]string{"", "1", "2"}) }

func someValues() *rapid.Generator[map[config.Key]string] {
	return rapid.MapOfN(rapid.SampledFrom(someKeys()), someValue(), 0, 5)
}

// file is a generated cluster file, and the keys that it names.
type file struct {
	cluster *config.Cluster
	named   []config.Key
}

func (f *file) level(t *rapid.T) string {
	sections := map[config.Kind][]string{}
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom(someKeys()), 0, 3, func(k config.Key) string { return k.Kind.String() + k.Name }).Draw(t, "keys") {
		item := "apply: " + fmt.Sprintf("%q", key.With(someValue().Draw(t, "value")))
		switch rapid.IntRange(0, 5).Draw(t, "section") {
		case 0:
			item = fmt.Sprintf("delete: %q", key)
		case 1:
			key.Effect = ""
			item = fmt.Sprintf("delete: %q", key)
		case 2:
			if key.Kind != config.Annotation {
				item = strings.Replace(item, "apply", "install", 1)
			}
		}
		f.named = append(f.named, key)
		sections[key.Kind] = append(sections[key.Kind], "{"+item+"}")
	}
	return fmt.Sprintf("labels: [%s], taints: [%s], annotations: [%s]",
		strings.Join(sections[config.Label], ", "), strings.Join(sections[config.Taint], ", "), strings.Join(sections[config.Annotation], ", "))
}

func someFile(t *rapid.T, name string) file {
	var f file
	var hosts []string
	for i := range 2 {
		groups := rapid.SampledFrom([]string{"", "listed", "listed, picking"}).Draw(t, "groups")
		hosts = append(hosts, fmt.Sprintf("{ssh: {address: n%d}, groups: [%s], %s}", i, groups, f.level(t)))
	}
	picks := rapid.SampledFrom([]string{"selector: 'a=1'", "nodes: [n1, n2]", "selector: '!b'"}).Draw(t, "picks")
	var err error
	f.cluster, err = tryLoad(fmt.Sprintf("{metadata: {name: %s}, spec: {defaults: {%s}, groups: [{name: listed, %s}, {name: picking, allowEmpty: true, %s, %s}], hosts: [%s]}}",
		name, f.level(t), f.level(t), picks, f.level(t), strings.Join(hosts, ", ")))
	if err != nil {
		t.Skip("the file contradicts itself")
	}
	return f
}

func (f file) names(key config.Key) bool {
	return slices.ContainsFunc(f.named, func(named config.Key) bool { return named.Covers(key) })
}

// world is Nodes, and the flags of the first two's hosts.
type world struct {
	nodes []*corev1.Node
	flags [2]map[config.Key]string
	notes [2]string
}

func someWorld(t *rapid.T) world {
	var w world
	for i := range 4 {
		var changes []plan.Change
		for key, value := range someValues().Draw(t, "node") {
			changes = append(changes, plan.Change{Key: key, Op: plan.Add, New: value})
		}
		w.nodes = append(w.nodes, plan.With(node(fmt.Sprint("n", i)), changes...))
	}
	for i := range w.flags {
		w.flags[i] = someValues().Draw(t, "flags")
	}
	return w
}

func (w world) plan(f file, options plan.Options) *plan.Plan {
	facts := []*plan.Facts{member("n0"), member("n1")}
	facts[0].Flags, facts[1].Flags = w.flags[0], w.flags[1]
	facts[0].InstallNote, facts[1].InstallNote = w.notes[0], w.notes[1]
	return plan.Build(f.cluster, observe(f.cluster, w.nodes, facts...), options)
}

func (w world) apply(f file, options plan.Options) (world, *plan.Plan) {
	p := w.plan(f, options)
	if p.Refused {
		return w, p
	}
	w.nodes = applied(p)
	for i, host := range p.Hosts {
		w.flags[i] = plan.Edited(w.flags[i], host.Flags)
		w.notes[i] = plan.EditedInstallNote(w.notes[i], f.cluster.Name, host.Flags)
	}
	return w, p
}

func differing(before, after *corev1.Node) []config.Key {
	x, y := plan.Values(before), plan.Values(after)
	return slices.DeleteFunc(slices.Concat(slices.Collect(maps.Keys(x)), slices.Collect(maps.Keys(y))), func(key config.Key) bool {
		old, had := x[key]
		value, has := y[key]
		return had == has && old == value || strings.HasPrefix(key.Name, config.RecordPrefix) || strings.HasPrefix(key.Name, config.GroupLabelPrefix)
	})
}

func TestApplySettlesAndTouchesOnlyNamedKeys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, f := someWorld(t), someFile(t, "one")
		after, p := before.apply(f, plan.Options{})
		if p.Refused {
			return
		}
		require.False(t, after.plan(f, plan.Options{}).Pending())
		for i, n := range p.Nodes {
			for _, key := range differing(before.nodes[i], after.nodes[i]) {
				require.True(t, f.names(key), "%s changed", key)
			}
			for _, entry := range n.Rules.Apply {
				value, present := plan.Value(after.nodes[i], entry.Key)
				require.True(t, present && value == entry.Value || len(p.Failures) > 0, "%s didn't arrive", entry.Key)
			}
		}
	})
}

func TestPruneSettlesAndTakesOnlyWhatTheFileWrote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, other, second := someFile(t, "one"), someFile(t, "two"), someFile(t, "one")
		original := someWorld(t)
		written, _ := original.apply(first, plan.Options{})
		shared, _ := written.apply(other, plan.Options{})
		pruned, p := shared.apply(second, plan.Options{Prune: true})
		if p.Refused {
			return
		}
		require.False(t, pruned.plan(second, plan.Options{Prune: true}).Pending())
		for i := range pruned.nodes {
			for _, key := range differing(shared.nodes[i], pruned.nodes[i]) {
				if !second.names(key) {
					require.Contains(t, differing(original.nodes[i], written.nodes[i]), key, "the file didn't write it")
					require.NotContains(t, differing(written.nodes[i], shared.nodes[i]), key, "the other file wrote it since")
				}
			}
		}
	})
}

// A renamed file that takes over its old name must end up where the file would have without the rename.
func TestTakeOverUndoesARename(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, other, second := someFile(t, "one"), someFile(t, "two"), someFile(t, "one")
		written, _ := someWorld(t).apply(first, plan.Options{})
		shared, _ := written.apply(other, plan.Options{})
		options := plan.Options{Prune: rapid.Bool().Draw(t, "prune")}
		want, unrenamed := shared.apply(second, options)
		wantAgain := want.plan(second, options)

		second.cluster.Name, options.TakeOver = "renamed", "one"
		got, p := shared.apply(second, options)
		recorded := slices.ContainsFunc(shared.nodes, func(n *corev1.Node) bool { return n.Annotations[plan.RecordKey("one")] != "" })
		if !recorded && !strings.Contains(fmt.Sprint(shared.notes), plan.RecordKey("one")) {
			require.True(t, p.Refused)
			return
		}
		require.Equal(t, failures(unrenamed), failures(p))
		if len(p.Failures) > 0 {
			return
		}
		require.NotEmpty(t, p.Consent())
		again := got.plan(second, options)
		require.False(t, again.Pending() || again.Refused)
		for i, n := range got.nodes {
			require.NotContains(t, n.Annotations, plan.RecordKey("one"))
			require.Equal(t, want.nodes[i].Labels, n.Labels)
			require.Equal(t, want.nodes[i].Spec.Taints, n.Spec.Taints)
			require.Equal(t, wantAgain.Nodes[i].Leftovers, again.Nodes[i].Leftovers)
			wantRecords, _ := plan.Records(want.nodes[i])
			gotRecords, _ := plan.Records(n)
			for key := range gotRecords[plan.RecordKey("renamed")] {
				_, recorded := wantRecords[plan.RecordKey("one")][key]
				require.True(t, recorded || second.names(key) || strings.HasPrefix(key.Name, config.GroupLabelPrefix), "it took %s from another file", key)
			}
		}
	})
}
