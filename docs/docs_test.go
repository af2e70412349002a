// Package docs_test checks the manual and the examples against the product.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
)

// read returns the files that match the globs, by path.
func read(t *testing.T, globs ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, glob := range globs {
		paths, err := filepath.Glob(glob)
		require.NoError(t, err)
		require.NotEmpty(t, paths, glob)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			texts[path] = string(text)
		}
	}
	return texts
}

func pages(t *testing.T) map[string]string { return read(t, "*.md", "../*.md") }

func requireLoads(t *testing.T, name, text string) {
	t.Helper()
	environ := []string{"HOME=/home/ops", "MIRROR=http://mirror.example.com", "H1=192.0.2.1", "H2=192.0.2.2", "H3=192.0.2.3", "CONTAINERD_CONFIG=x", "CNI_CONFIG=x"}
	cluster, err := loader.Load([]config.Source{{Name: name, Dir: t.TempDir(), Data: []byte(text)}}, config.ParseEnviron(environ))
	require.NoError(t, err)
	require.Empty(t, cluster.Warnings)
}

func TestExamplesLoad(t *testing.T) {
	for path, text := range read(t, "../examples/*.yaml", "../examples/*/*.yaml") {
		requireLoads(t, path, text)
	}
}

func TestYAMLBlocksLoad(t *testing.T) {
	blocks := 0
	for path, text := range pages(t) {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(text, -1) {
			blocks++
			requireLoads(t, path, block[1])
		}
	}
	require.Positive(t, blocks)
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, text := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			require.NoError(t, err, path)
			if link[2] != "" {
				require.Regexp(t, "(?im)^#+ "+strings.ReplaceAll(link[2], "-", ",?[ -]")+"$", read(t, target)[target], path)
			}
		}
	}
}

func TestNamedTestsExist(t *testing.T) {
	var source strings.Builder
	require.NoError(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			source.WriteString(read(t, path)[path])
		}
		return err
	}))
	for path, text := range pages(t) {
		for _, name := range regexp.MustCompile("`((?:Test|Fuzz)\\w+)").FindAllStringSubmatch(text, -1) {
			require.True(t, strings.Contains(source.String(), "func "+name[1]+"("), "%s names %s", path, name[1])
		}
	}
}
