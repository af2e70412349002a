package loader

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// repeat formats a line for each number below n.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

// fleet is a file of hosts, each made from the format, that can use an anchor of many labels.
func fleet(hosts, keys int, format string) string {
	return "x-big: &big\n" + repeat(keys, "  example.com/k%d: v\n") + `spec:
  defaults: {labels: *big}
  groups: [{name: g, labels: *big}]
  hosts:
` + repeat(hosts, format)
}

const (
	typicalHost = `    - role: worker
      groups: [g]
      ssh: {address: n%[1]d.example.com, user: ops}
      labels:
        install: [topology.kubernetes.io/zone=a]
        apply: [node-role.kubernetes.io/worker=, example.com/asset=a%[1]d]
`
	sharingHost = "    - {hostname: n%d, groups: [g], labels: *big}\n"
	mergingHost = "    - {hostname: n%d, labels: {<<: *big, own: v}}\n"
)

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestSharedAnchorIsDecodedOnce(t *testing.T) {
	const hosts, keys = 5000, 1000
	text := fleet(hosts, keys, "    - {hostname: n%d, groups: [g], labels: *big, taints: ['a:NoSchedule'], annotations: [asset=a%[1]d]}\n")
	cost := allocated(func() {
		c := load(t, text)
		require.Len(t, c.Hosts[hosts-1].Rules.Joined().Apply, keys+2)
		require.Same(t, &c.Hosts[0].Rules[0].Apply[0], &c.Hosts[hosts-1].Rules[0].Apply[0])
	})
	// The bound is wide because the race detector empties sync.Pools at random, which costs each regexp a new buffer.
	aCopyForEachHost := hosts * keys * uint64(reflect.TypeFor[config.Entry]().Size())
	require.Less(t, cost, aCopyForEachHost/3)
}

func TestSharedAnchorIsHeldOnce(t *testing.T) {
	const hosts, keys = 100, 1000
	for _, fields := range []string{
		"groups: [g], labels: *big, taints: {delete: a}, annotations: [asset=a%[1]d]",
		"labels: [apply: *big, asset=a%[1]d, delete: old]",
		"labels: [apply: *big, apply: *big, asset=a%[1]d]",
		"labels: {install: *big}, installFlags: [--labels=asset=a%[1]d], ssh: {address: n%[1]d}",
	} {
		held := map[*config.Entry]int{}
		for _, h := range load(t, fleet(hosts, keys, "    - {hostname: n%d, "+fields+"}\n")).Hosts {
			for _, r := range h.Rules {
				held[first(r.Install)], held[first(r.Apply)] = len(r.Install), len(r.Apply)
			}
		}
		entries := 0
		for _, length := range held {
			entries += length
		}
		require.Equal(t, keys+hosts, entries, fields)
	}
}

// bomb is anchors a0 to a11, each of which names the one before it nine times.
func bomb(first, next string) string {
	text := "x-0: &a0 " + first + "\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("x-%d: &a%[1]d "+next+"\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

func pastALimit() []badFile {
	chain := "x-0: &a0 []\n"
	for i := 1; i < 200; i++ {
		chain += fmt.Sprintf("x-%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	const object = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\n"
	longText := strings.Repeat("a", 1<<20)
	return []badFile{
		{"spec: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "f:1:107: values are nested more than 100"},
		{"spec:\n" + strings.Repeat("- ", 200), "f:2:201: values are nested more than 100"},
		{"spec: " + strings.Repeat("[", 100_000), "nested more than 100"},
		{chain, "f:101:15: values are nested more than 100"},
		{bomb("[a]", "[%[2]s]") + inSpec("k0s: {config: {a: *a11}}"), "aliases add more than"},
		{"x-a: &a [" + strings.Repeat("a, ", 1000) + "]\n" + strings.Repeat(object+"data: ["+strings.Repeat("*a, ", 100)+"]\n", 11), "aliases add more than"},
		{bomb("[a]", "[%[2]s]") + inSpec("k0s: {config: {<<: {a: *a11}}}"), "aliases add more than"},
		{bomb("[a]", "[%[2]s]") + "x-b: &b {apiVersion: v1}\n--- {<<: *b, a: *a11}", "aliases add more than"},
		{bomb("[a]", "[%[2]s]") + "--- {apiVersion: $V, a: *a11}", "aliases add more than"},
		{"x-a: &a " + longText + "\n" + inSpec("k0s: {config: {a: ["+strings.Repeat("*a, ", 100)+"]}}"), "aliases add more than"},
		{"x-a: &a " + longText + "\n" + inSpec("k0s: {config: {a: ["+strings.Repeat("{*a : b}, ", 100)+"]}}"), "aliases add more than"},
		{"x-a: &a\n  ? " + longText + "\n" + inSpec("k0s: {config: {a: ["+strings.Repeat("*a, ", 100)+"]}}"), "aliases add more than"},
		{"x-a: &a {apiVersion: v1, kind: List, items: [{a: " + longText + "}]}\n" + strings.Repeat("--- {<<: *a}\n", 100), "aliases add more than"},
		{"x-a: &a {" + repeat(4000, "k%d: v, ") + "}\n" + onNode("labels: {<<: ["+strings.Repeat("*a, ", 4000)+"]}"), "copy more than"},
		{"x-a: &a " + longText + "\n" + onK0s("files: ["+repeat(2000, "{data: a, dst: f%d, dstDir: *a}, ")+"]"), "copy more than"},
		{"x-a: &a {hostname: a}\n" + inSpec("hosts: ["+strings.Repeat("*a,", maxCopies/levelCost+1)+"]"), "copy more than"},
		{fleet(4000, 4000, mergingHost), "copy more than"},
		{fleet(4000, 4000, "    - {hostname: n%d, labels: [*big, a=b]}\n"), "copy more than"},
		{"x-a: &a " + strings.Repeat("a=b,", 4000) + "\n" + onNode("labels: ["+strings.Repeat("*a, ", 4000)+"]"), "copy more than"},
	}
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	for i, bad := range pastALimit() {
		_, err := tryLoad(bad.text, "V=v1")
		require.ErrorContains(t, err, bad.want, i)
	}
	_, err := tryLoad(fleet(2000, 1, "    - {hostname: n%d, bad: 1}\n"))
	require.ErrorContains(t, err, "stopped after 1000 problems")
}

func TestSizeIsCheckedBeforeParsing(t *testing.T) {
	files := []badFile{
		{strings.Repeat("#", yamlfile.MaxSize+1), "larger than 64 MiB"},
		{"\xff\xfe" + strings.Repeat("\x22\x6f", yamlfile.MaxSize/3+1), "larger than 64 MiB"}, // as UTF-8
		{inUTF16("["+strings.Repeat("a,", yamlfile.MaxSyntax), binary.LittleEndian), "too many keys and values"},
		{"# a\n%TAG !a! tag:example.com\n---\nspec:", "f:2:1: %TAG directives"},
	}
	for _, item := range []string{"- a\n", "-\n", "-\r", "-\u2028", "a: b\n", "?\n", "---\n", "#\n\n"} {
		files = append(files, badFile{strings.Repeat(item, yamlfile.MaxSyntax+1), "too many keys and values"})
	}
	for _, bad := range files {
		sources := []config.Source{{Name: "f", Data: []byte(bad.text)}}
		cost := allocated(func() {
			_, err := Load(sources, nil)
			require.ErrorContains(t, err, bad.want)
		})
		require.Less(t, cost, uint64(8*len(bad.text)+1<<20), "parsing takes at least twenty times the text: %s", bad.want)
	}
}

func TestFilesAtALimitOpen(t *testing.T) {
	list := func(items int, item string) string { return "[" + strings.Repeat(item+", ", items) + "]" }
	for name, text := range map[string]string{
		"depth":         "x-a: " + strings.Repeat("[", yamlfile.MaxDepth) + strings.Repeat("]", yamlfile.MaxDepth),
		"merge bomb":    bomb("{a: b}", "{<<: [%[2]s]}") + onNode("labels: *a11"),
		"merging hosts": fleet(5000, 100, mergingHost),
		"aliased":       "x-a: &a " + list(999, "a") + "\n---\n{apiVersion: v1, kind: A, metadata: {name: a}, a: " + list(yamlfile.MaxAliased/1000, "*a") + "}",
		"merged":        "x-a: &a {a: " + list(997, "a") + "}\n" + repeat(yamlfile.MaxAliased/1000, "--- {<<: *a, apiVersion: v1, kind: A, metadata: {name: a%d}}\n"),
		"no alias":      "x-a:\n--- &a {apiVersion: v1, kind: A, metadata: {name: a}, a: " + list(yamlfile.MaxAliased, "a") + "}",
		// What hosts share isn't written out, whatever the header says.
		"header":    "apiVersion: 'nodectl/v1'\n" + fleet(1000, 1000, sharingHost),
		"variable":  "apiVersion: ${UNSET:-nodectl/v1}\n" + fleet(1000, 1000, sharingHost),
		"merge key": "<<: {apiVersion: nodectl/v1}\n" + fleet(1000, 1000, sharingHost),
		"text":      "x-a: |\n  " + strings.Repeat("[", 200) + "\nx-b: a" + strings.Repeat("[", 200) + " # " + strings.Repeat("[", 200),
	} {
		_, err := tryLoad(text)
		require.NoError(t, err, name)
	}
}

func TestManifestFilesHaveTheSameLimits(t *testing.T) {
	for want, text := range map[string]string{
		"aliases add more than":    "apiVersion: v1\n" + bomb("[a]", "[%[2]s]"),
		"too many keys and values": strings.Repeat("- a\n", yamlfile.MaxSyntax+1),
	} {
		dir := writeTree(t, map[string]string{"c.yaml": inSpec("manifests: [m.yaml]"), "m.yaml": text})
		_, err := loadPaths(nil, filepath.Join(dir, "c.yaml"))
		require.ErrorContains(t, err, "m.yaml:1:1: ")
		require.ErrorContains(t, err, want)
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range goodFiles(f) {
		f.Add(text)
	}
	for _, bad := range append(badShapes(), badValues()...) {
		f.Add(bad.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "src") || strings.Contains(text, "manifests") {
			return // It would read this machine's files.
		}
		c, err := tryLoad(text, "A=b")
		if err != nil {
			var problems config.Problems
			require.ErrorAs(t, err, &problems)
			for _, p := range problems {
				require.Positive(t, min(p.Pos.Line, p.Pos.Column), p)
				require.False(t, strings.ContainsFunc(p.Message, unicode.IsControl), p)
			}
			return
		}
		for _, h := range c.Hosts {
			require.NotEmpty(t, h.Name)
			resolved(t, c, h)
		}
	})
}

// BenchmarkLoad runs beside the floor: yaml.v3 parsing the same bytes into Nodes.
func BenchmarkLoad(b *testing.B) {
	for _, file := range []struct {
		name, host string
		keys       int
	}{{"typical", typicalHost, 100}, {"shared", sharingHost, 500}, {"merged", mergingHost, 20}} {
		for _, hosts := range []int{5000, 50_000} {
			data := []byte(fleet(hosts, file.keys, file.host))
			b.Run(fmt.Sprintf("%s/%d/yaml", file.name, hosts), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, yaml.Unmarshal(data, new(yaml.Node)))
				}
			})
			b.Run(fmt.Sprintf("%s/%d/load", file.name, hosts), func(b *testing.B) {
				for b.Loop() {
					_, err := Load([]config.Source{{Data: data}}, nil)
					require.NoError(b, err)
				}
			})
		}
	}
}
