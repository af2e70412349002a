package loader

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

func TestRead(t *testing.T) {
	dir := writeTree(t, map[string]string{"a.yaml": "a", "b.yml": "b", "sub/c.yaml": "c", "notes.txt": "", "[x]/d.json": "d", "..copy/a.yaml": "hidden"})
	require.NoError(t, os.Symlink(dir, dir+"/sub/loop"))
	for want, paths := range map[string][]string{
		"abc":    {dir},
		"ac":     {dir + "/**/*.yaml"},
		"ba":     {dir + "/b.yml", dir + "/*.{yaml,yml}"},
		"d":      {dir + "/[x]/*"},
		"b":      {dir + "/s*/loop/*.yml"},
		"stdina": {"-", dir + "/a.yaml", "-"},
	} {
		sources, err := yamlfile.Read(paths, strings.NewReader("stdin"))
		require.NoError(t, err)
		var got []byte
		for _, s := range sources {
			got = append(got, s.Data...)
			require.True(t, filepath.IsAbs(s.Dir))
		}
		require.Equal(t, want, string(got))
	}

	_, err := yamlfile.Read([]string{dir + "/missing.yaml"}, nil)
	require.ErrorContains(t, err, "missing.yaml: no such file")
	_, err = yamlfile.Read([]string{dir + "/*.toml"}, nil)
	require.ErrorContains(t, err, "no file matches")
	var endless io.Reader = rand.NewChaCha8([32]byte{})
	_, err = yamlfile.Read([]string{"-"}, endless)
	require.EqualError(t, err, "read <stdin>: the input is larger than 64 MiB")
}

func TestFiles(t *testing.T) {
	digest := strings.Repeat("ab", 32)
	dir := writeTree(t, map[string]string{"up/a.txt": "", "up/b.bin": "", "up/deep/c.txt": "", "cluster.yaml": `
spec:
  k0s:
  hosts:
    - role: single
      ssh: {address: a}
      files:
        - {src: up/a.txt, dst: /etc/renamed, perm: 0600}
        - {src: up/a.txt}
        - {src: ./up, dstDir: /dir, dirPerm: "700"}
        - {src: "up/**/*.txt", dstDir: ~/glob, perm: 755}
        - {data: "", dst: empty, dstDir: /etc}
        - {name: motd, data: hello, dstDir: /etc}
        - {src: "https://example.com/k-%v.tar?x=/y", dstDir: /images, sha256: ` + strings.ToUpper(digest) + `}
`})
	c, err := loadPaths(nil, dir+"/cluster.yaml")
	require.NoError(t, err)
	var got []string
	for _, f := range c.Hosts[0].Files {
		got = append(got, fmt.Sprintf("%s%s > %s %o %o%s", strings.TrimPrefix(f.Src, dir), f.Data, f.Dst, f.Perm, f.DirPerm, f.SHA256))
	}
	require.Equal(t, []string{
		"/up/a.txt > /etc/renamed 600 755",
		"/up/a.txt > a.txt 640 755",
		"/up/a.txt > /dir/a.txt 640 700", "/up/b.bin > /dir/b.bin 640 700", "/up/deep/c.txt > /dir/deep/c.txt 640 700",
		"/up/a.txt > glob/a.txt 755 755", "/up/deep/c.txt > glob/deep/c.txt 755 755",
		" > /etc/empty 644 755",
		"hello > /etc/motd 644 755",
		"https://example.com/k-%v.tar?x=/y > /images/k-%v.tar 644 755" + digest,
	}, got)
}

func TestNoFileIsWritableByAllUnlessAsked(t *testing.T) {
	dir := writeTree(t, map[string]string{"a": "", "cluster.yaml": onK0s(`files: [{src: a}, {src: a, dst: b, perm: "0666"}]`)})
	for local, want := range map[os.FileMode]os.FileMode{0o666: 0o644, 0o777: 0o755, 0o664: 0o664} {
		require.NoError(t, os.Chmod(dir+"/a", local))
		c, err := loadPaths(nil, dir+"/cluster.yaml")
		require.NoError(t, err)
		files := c.Hosts[0].Files
		require.Equal(t, []os.FileMode{want, 0o666}, []os.FileMode{files[0].Perm, files[1].Perm})
	}
}

func TestManifests(t *testing.T) {
	object := func(name string) string { return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}" }
	dir := writeTree(t, map[string]string{
		"cluster.yaml": "spec: {manifests: [m/*.yaml, m/a.yaml]}\n---\n" + object("$NAME"),
		"extra.yaml":   "{apiVersion: a/v1, kind: Cluster, metadata: {name: last}, 1: [1, 1.5, yes, 'yes', 0644, 2001-02-03, ~, !!str 2]}",
		"m/a.yaml":     object("$NAME") + "\n---\n---\n" + object("second"),
		"m/b.yaml":     "{apiVersion: v1, kind: List, items: [" + object("listed") + "]}",
	})
	c, err := loadPaths([]string{"NAME=expanded"}, dir+"/*.yaml")
	require.NoError(t, err)
	var names []string
	for _, m := range c.Manifests {
		names = append(names, textAt(m.Object, "metadata", "name"))
	}
	require.Equal(t, []string{"$NAME", "second", "listed", "expanded", "last"}, names)
	require.Equal(t, config.Position{File: dir + "/m/a.yaml", Line: 4, Column: 1}, c.Manifests[1].Pos)
	require.Equal(t, []any{int64(1), 1.5, true, "yes", int64(420), "2001-02-03", nil, "2"}, c.Manifests[4].Object["1"])
}
