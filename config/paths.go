package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// localPath resolves a path on this machine against the file's directory.
func (d *decoder) localPath(text string) (string, error) {
	if rest, found := strings.CutPrefix(text, "~"); found {
		home := cmp.Or(d.environ["HOME"], d.environ["USERPROFILE"])
		switch {
		case rest != "" && !os.IsPathSeparator(rest[0]):
			return "", errors.New("only ~/ is expanded, not ~user; write the full path")
		case home == "":
			return "", errors.New("~ needs HOME to be set; set it or write the full path")
		}
		text = home + rest
	}
	if !filepath.IsAbs(text) {
		text = filepath.Join(d.source.Dir, text)
	}
	return filepath.Abs(text)
}

func isURL(text string) bool { return strings.Contains(text, "://") }

// checkURL doesn't quote the URL, which may hold credentials.
func checkURL(_ *decoder, text string) (string, error) {
	u, err := url.Parse(strings.ReplaceAll(text, "%", "")) // tokens such as %v are no escapes
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(text, " ") {
		return "", errors.New("expected an http:// or https:// URL without spaces")
	}
	return text, nil
}

func localPath() shape[string] { return checked((*decoder).localPath) }

func urlOrPath() shape[string] {
	return checked(func(d *decoder, text string) (string, error) {
		if isURL(text) {
			return checkURL(d, text)
		}
		return d.localPath(text)
	})
}

func checkHostPath(_ *decoder, text string) (string, error) {
	if !path.IsAbs(text) {
		return "", fmt.Errorf("expected an absolute path on the host, found %s", quote(text))
	}
	return text, nil
}

// match is a file that a path stands for.
type match struct {
	path string
	// rel is its path below the directory, or below the part of the glob that is fixed.
	rel  string
	mode fs.FileMode
}

// findFiles expands a path to the files that it names: itself, those in a
// directory that match inDir, or those that match it as a glob.
func findFiles(name, inDir string) ([]match, error) {
	base, pattern := name, inDir
	info, err := os.Stat(name)
	switch {
	case err == nil && !info.IsDir():
		return []match{{name, filepath.Base(name), info.Mode()}}, nil
	case err != nil && !strings.ContainsAny(name, globChars):
		return nil, err
	case err != nil:
		base, pattern = splitGlob(name)
	}

	var found []match
	for _, alternative := range expandBraces(pattern) {
		if err := walkGlob(base, "", strings.Split(alternative, "/"), &found); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no file matches %s", filepath.Join(base, pattern))
	}
	slices.SortFunc(found, func(a, b match) int { return cmp.Compare(a.rel, b.rel) })
	return slices.Compact(found), nil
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

var braces = regexp.MustCompile(`\{[^{}]*\}`)

func expandBraces(pattern string) []string {
	const most = 256 // past this, braces are left as they are and match nothing
	patterns := []string{pattern}
	for len(patterns) < most {
		i := slices.IndexFunc(patterns, braces.MatchString)
		if i < 0 {
			break
		}
		p := patterns[i]
		at := braces.FindStringIndex(p)
		patterns = slices.Delete(patterns, i, i+1)
		for choice := range strings.SplitSeq(p[at[0]+1:at[1]-1], ",") {
			patterns = append(patterns, p[:at[0]]+choice+p[at[1]:])
		}
	}
	return patterns
}

// walkGlob matches one segment of a pattern a level. ** spans directories but
// doesn't follow links to them, which could loop.
func walkGlob(base, rel string, segments []string, found *[]match) error {
	name := filepath.Join(base, rel)
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if len(segments) == 0 && info.Mode().IsRegular() {
		*found = append(*found, match{name, rel, info.Mode()})
	}
	if len(segments) == 0 || !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return err
	}
	head, rest := segments[0], segments[1:]
	if head == "**" && len(rest) > 0 {
		if err := walkGlob(base, rel, rest, found); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		matches, err := path.Match(head, entry.Name())
		switch child := path.Join(rel, entry.Name()); {
		case head == "**" && entry.IsDir():
			err = walkGlob(base, child, segments, found)
		case matches && (head != "**" || len(rest) == 0):
			err = walkGlob(base, child, rest, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
