package yamlfile

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// match is a file that a path stands for.
type Match struct {
	Path string
	// rel is its path below the directory, or below the part of the glob that is fixed.
	Rel  string
	Mode fs.FileMode
}

// findFiles expands a path to the files that it names: itself, those in a
// directory that match inDir, or those that match it as a glob.
func FindFiles(name, inDir string, options ...doublestar.GlobOption) ([]Match, error) {
	base, pattern := name, inDir
	info, err := os.Stat(name)
	switch {
	case err == nil && !info.IsDir():
		return []Match{{name, filepath.Base(name), info.Mode()}}, nil
	case err != nil && !strings.ContainsAny(name, globChars):
		return nil, err
	case err != nil:
		base, pattern = splitGlob(name)
	}

	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow()) // A link to a directory could loop.
	}
	paths, err := doublestar.Glob(os.DirFS(base), pattern, append(options, doublestar.WithFailOnIOErrors())...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	slices.Sort(paths)
	var found []Match
	for _, rel := range slices.Compact(paths) {
		file := filepath.Join(base, rel)
		if info, err = os.Stat(file); err != nil {
			return nil, err
		}
		if info.Mode().IsRegular() {
			found = append(found, Match{file, rel, info.Mode()})
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no file matches %s", filepath.Join(base, pattern))
	}
	return found, nil
}

// findDocuments takes YAML and the other extensions. It passes over hidden files, such as an editor's, and the copies in a mounted ConfigMap.
func FindDocuments(name string, extensions ...string) ([]Match, error) {
	return FindFiles(name, "**/*.{"+strings.Join(append([]string{"yaml", "yml"}, extensions...), ",")+"}", doublestar.WithNoHidden())
}

const globChars = "*?[{"

// splitGlob cuts at the last directory that exists, whose name may itself look like a glob.
func splitGlob(name string) (base, pattern string) {
	for base = name; ; {
		parent := filepath.Dir(base)
		pattern = path.Join(filepath.Base(base), pattern)
		if _, err := os.Stat(parent); err == nil || parent == base {
			return parent, pattern
		}
		base = parent
	}
}
