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

// Match is a file that a path or a glob names.
type Match struct {
	Path string
	// Rel is its path below the directory, or below the fixed part of the glob.
	Rel  string
	Mode fs.FileMode
}

// FindFiles returns the files that a name stands for: the file itself, the files in a directory that match inDir,
// or the files that match the name as a glob.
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

// FindDocuments returns the YAML files that a name stands for, and those with the other extensions. It skips
// hidden files, such as an editor's backups and the copies in a mounted ConfigMap.
func FindDocuments(name string, extensions ...string) ([]Match, error) {
	return FindFiles(name, "**/*.{"+strings.Join(append([]string{"yaml", "yml"}, extensions...), ",")+"}", doublestar.WithNoHidden())
}

const globChars = "*?[{"

// splitGlob splits a glob after the last directory that exists, because that directory's name may look like a glob
// too.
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
