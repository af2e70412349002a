package loader

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodectl/nodectl/config"
)

func TestSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"apply label a=1.10; apply label b=": {
			"labels: [a=1.10, b=]", "labels: {a: 1.10, b: }", "labels: {apply: {b: '', a: 1.10}}", "labels: 'a=1.10, b='",
			"labels: [{key: a, value: 1.10}, {key: b}]", "labels: [a: 1.10, b=, b=, null]", "labels: [apply: a=1.10, b=]",
			"labels: [apply: {key: a, value: 1.10}, apply: [b=]]",
		},
		"apply label a=010; apply label b=no; apply label c=1e3": {"labels: {a: 010, b: no, c: 1e3}"},
		"install label a=b; delete label a": {
			"labels: {install: [a=b], delete: [a]}", "labels: [install: a=b, delete: a]", "labels: {delete: {a: }}, installFlags: [--node-labels a=b]",
			"labels: {install: a=b, delete: [key: a]}, installFlags: [--labels=a=b]",
		},
		"apply taint a:NoExecute; apply taint a=v:NoSchedule": {
			"taints: ['a=v:NoSchedule', 'a=:NoExecute']", "taints: [{key: a, value: v, effect: NoSchedule}, {key: a, effect: NoExecute}]",
			"taints: [a: 'v:NoSchedule', a: NoExecute]", "taints: {a=v: NoSchedule, 'a:NoExecute': }",
		},
		"delete taint a; delete taint b:NoExecute":  {"taints: {delete: [a, 'b:NoExecute']}", "taints: {delete: {a: , b: NoExecute}}"},
		"apply annotation Example.com/a= b=c, d: e": {"annotations: ['Example.com/a= b=c, d: e']", "annotations: {Example.com/a: ' b=c, d: e'}"},
	} {
		for _, spelling := range spellings {
			require.Equal(t, want, strings.Join(spell(load(t, onSSH(spelling)).Hosts[0].Rules.Joined()), "; "), spelling)
		}
	}
}

func TestLabelThatLooksLikeATaint(t *testing.T) {
	c := load(t, onSSH("labels: {install: [node.kubernetes.io/out-of-service=NoExecute]}"))
	require.Equal(t, []string{"install label node.kubernetes.io/out-of-service=NoExecute"}, spell(c.Hosts[0].Rules.Joined()))
	require.ErrorContains(t, config.Problems(c.Warnings), "looks like a taint")
}

func TestInheritedRulesThatDoNotApply(t *testing.T) {
	c := load(t, `
spec:
  k0s:
  defaults: {labels: {install: [i=], apply: [a=]}}
  groups: [{name: g, nodes: ["*"]}]
  hosts:
    - {role: controller, ssh: {address: a}, groups: [g]}
    - {role: worker, ssh: {address: b}, groups: [g]}
    - {hostname: c}
`)
	require.Empty(t, resolved(t, c, c.Hosts[0]))
	require.Equal(t, []string{"install label i=", "apply label a=", "apply label group.nodectl/g=true"}, resolved(t, c, c.Hosts[1], c.Groups[0]))
	require.Equal(t, []string{"apply label a="}, resolved(t, c, c.Hosts[2], c.Groups[0]))
	require.Equal(t, []string{"apply label a="}, resolved(t, c, nil, c.Groups[0]))
}

func TestMatches(t *testing.T) {
	loaded := load(t, inSpec("groups: [{name: g, selector: 'pool=a, !spot', nodes: [Edge, 'web-*', '!web-big-*', '!web-0']}]")).Groups[0]
	for _, g := range []*config.Group{loaded, {Selector: loaded.Selector, Nodes: loaded.Nodes}} {
		for name, want := range map[string]bool{"edge": true, "edge-1": false, "web-1.example.com": true, "web-big-1": false, "web-0": false} {
			require.Equal(t, want, g.Matches(name, nil), name)
			require.True(t, g.Matches(name, map[string]string{"pool": "a"}))
			require.Equal(t, want, g.Matches(name, map[string]string{"pool": "a", "spot": ""}))
		}
	}
	require.False(t, new(config.Group).Matches("a", nil))
}

func TestKeyClasses(t *testing.T) {
	for name, want := range map[string]bool{
		"kubernetes.io/hostname": true, "node.kubernetes.io/instance-type": true, "node-role.kubernetes.io/control-plane": true,
		"eks.amazonaws.com/nodegroup": true, "node.k0sproject.io/role": true, "group.nodectl/a": true, "feature.node.kubernetes.io/cpu": true,
		"node-role.kubernetes.io/worker": false, "node.kubernetes.io/pool": false, "node-restriction.kubernetes.io/pci": false,
		"rack": false, "notkubernetes.io/a": false, "kubernetes.io": false,
	} {
		require.Equal(t, want, config.SystemKey(config.Key{Name: name}), name)
	}
	require.True(t, config.Reasserted(config.Key{Name: "topology.kubernetes.io/zone"}))
	require.False(t, config.Reasserted(config.Key{Kind: config.Annotation, Name: "topology.kubernetes.io/zone"}))
	require.False(t, config.Reasserted(config.Key{Name: "node.kubernetes.io/pool"}))

	key, value, err := config.ParseTaint("a=b:NoExecute")
	require.NoError(t, err)
	require.Equal(t, "a=b:NoExecute", key.With(value))
	for _, bad := range []string{"", "a", "a=b", ":NoExecute", "a=b=c:NoExecute", "a:Never"} {
		_, _, err := config.ParseTaint(bad)
		require.Error(t, err, bad)
	}
}

// demands holds what one level declares for each taint: a value, or gone.
type demands map[string]string

const gone = "(deleted)"

func drawLevel(t *rapid.T) (demands, string) {
	w := demands{}
	var apply, remove []string
	for _, name := range []string{"a", "b"} {
		if rapid.IntRange(0, 4).Draw(t, "every effect") == 0 {
			w[name+":NoSchedule"], w[name+":NoExecute"], remove = gone, gone, append(remove, name)
			continue
		}
		for _, effect := range []string{":NoSchedule", ":NoExecute"} {
			switch demand := rapid.SampledFrom([]string{"", "", "1", "2", gone}).Draw(t, "demand"); demand {
			case "":
			case gone:
				w[name+effect], remove = demand, append(remove, name+effect)
			default:
				w[name+effect], apply = demand, append(apply, name+"="+demand+effect)
			}
		}
	}
	return w, fmt.Sprintf("taints: {apply: %q, delete: %q}", strings.Join(apply, ","), strings.Join(remove, ","))
}

// The model decides each key by itself: the highest level that names it wins.
func TestLayeringAgainstAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		defaults, defaultsText := drawLevel(t)
		host, hostText := drawLevel(t)
		var groups []demands
		var groupTexts, names []string
		for i := range rapid.IntRange(0, 3).Draw(t, "groups") {
			w, text := drawLevel(t)
			groups, names = append(groups, w), append(names, fmt.Sprint("g", i))
			groupTexts = append(groupTexts, fmt.Sprintf("{name: g%d, %s}", i, text))
		}
		want, conflict := demands{}, false
		keys := []string{"a:NoSchedule", "a:NoExecute", "b:NoSchedule", "b:NoExecute"}
		for _, key := range keys {
			want[key] = host[key]
			for _, g := range groups {
				if host[key] == "" && g[key] != "" {
					conflict = conflict || want[key] != "" && want[key] != g[key]
					want[key] = g[key]
				}
			}
			if want[key] == "" {
				want[key] = defaults[key]
			}
		}

		file := func(listed ...string) string {
			return fmt.Sprintf("spec: {defaults: {%s}, groups: [%s], hosts: [{hostname: h, groups: [%s], %s}]}",
				defaultsText, strings.Join(groupTexts, ","), strings.Join(listed, ","), hostText)
		}
		_, offline := tryLoad(file(names...))
		require.Equal(t, conflict, offline != nil, "%v", offline)
		c := load(t, file())
		rules, err := c.RulesFor(c.Hosts[0], rapid.Permutation(c.Groups).Draw(t, "order"))
		require.Equal(t, conflict, err != nil, "%v", err)
		require.Equal(t, load(t, file()), c, "RulesFor changed the cluster")
		if conflict {
			return
		}
		for _, text := range keys {
			key, _, _ := config.SplitEntry(config.Taint, text)
			got := ""
			if e := config.Find(rules.Apply, key); e != nil {
				got = e.Value
			} else if config.Covering(rules.Delete, key) != nil {
				got = gone
			}
			require.Equal(t, want[text], got, text)
		}
		for _, entries := range [][]config.Entry{rules.Apply, rules.Delete} {
			require.True(t, slices.IsSortedFunc(entries, func(a, b config.Entry) int { return a.Compare(b.Key) }))
		}
	})
}

func TestValuesArriveAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[ -~é]{0,12}`).Draw(t, "value")
		flag := "--a='" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		c := load(t, onK0s("annotations: [a=$V], environment: {A: $V}, installFlags: [$FLAG]"), "V="+value, "FLAG="+flag)
		require.Equal(t, value, c.Hosts[0].Rules.Joined().Apply[0].Value)
		require.Equal(t, value, c.Hosts[0].Environment["A"])
		require.Equal(t, []string{"--a=" + value}, c.Hosts[0].InstallFlags)
	})
}

func TestAnchorsAndFlagsReadAsIfWrittenOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var anchors, sections, flags, plain []string
		for i := range rapid.IntRange(1, 4).Draw(t, "sections") {
			v := rapid.SampledFrom(verbNames()).Draw(t, "verb")
			taints := []string{"a=1:NoSchedule", "a=2:NoSchedule", "a:NoExecute", "b:NoSchedule", "c:NoSchedule", "d:NoExecute"}
			if v == "delete" {
				taints = []string{"a", "a:NoExecute", "b:NoExecute", "c:NoSchedule", "e", "f"}
			}
			text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(taints), 1, 3).Draw(t, "taints"), ",")
			plain = append(plain, fmt.Sprintf("%s: '%s'", v, text))
			switch how := rapid.IntRange(0, 2).Draw(t, "how"); {
			case how == 0:
				sections = append(sections, plain[i])
			case how == 1 && v == "install":
				flags = append(flags, "'--taints="+text+"'")
			default:
				anchors, sections = append(anchors, fmt.Sprintf("&a%d '%s'", i, text)), append(sections, fmt.Sprintf("%s: *a%d", v, i))
			}
		}
		list := func(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
		want, wantErr := tryLoad(onSSH("taints: " + list(plain)))
		got, err := tryLoad("x-a: " + list(anchors) + "\n" + onSSH("taints: "+list(sections)+", installFlags: "+list(flags)))
		require.Equal(t, wantErr == nil, err == nil, "%v\n%v", wantErr, err)
		if err == nil {
			require.Equal(t, spell(want.Hosts[0].Rules.Joined()), spell(got.Hosts[0].Rules.Joined()))
		}
	})
}

func TestHostSettingsOfAGroup(t *testing.T) {
	for fields, want := range map[string][]string{
		"labels: [a=b], installFlags: [--labels=c=d], ssh: {user: ops}": nil,
		"installFlags: [--labels=c=d], environment: {A: b}":             {"environment"},
		"installFlags: [--debug], role: worker":                         {"installFlags", "role"},
		"installFlags: [-e A=b], hooks: {apply: {before: [a]}}":         {"installFlags", "hooks"},
		"installFlags: [--data-dir=/a], files: [{data: a, dst: b}]":     {"installFlags", "files"},
	} {
		c := load(t, inSpec("k0s: , hosts: [{role: single, ssh: {address: a}}], groups: [{name: g, nodes: [a], "+fields+"}]"))
		require.Equal(t, want, c.Groups[0].HostSettings, fields)
	}
}

func TestLongSharedListsAreCheckedLikeOthers(t *testing.T) {
	anchors := "x-a: &a [" + repeat(longList, "k%d=a, ") + "]\nx-b: &b [" + repeat(longList, "k%d=b, ") + "]\nx-c: &c [" + repeat(longList, "k%d, ") + "]\n"
	for labels, want := range map[string]string{
		"[apply: *a, apply: *b]":   "two values",
		"[apply: *a, k3=own]":      "two values",
		"{apply: *a, delete: *c}":  "deleted here and applied",
		"{delete: *c, apply: k3=}": "deleted here and applied",
	} {
		_, err := tryLoad(anchors + onNode("labels: "+labels))
		require.ErrorContains(t, err, want, labels)
	}
	c := load(t, anchors+onNode("labels: [apply: *a, apply: *a, own=1, delete: old]"))
	require.Len(t, resolved(t, c, c.Hosts[0]), longList+2)
}
