package loader

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// fileEntry is one item of files. A directory or a glob makes it stand for many files.
type fileEntry struct {
	config.File
	name, dstDir string
}

func sha256Digest() shape[string] {
	return convert(like(`^[0-9a-fA-F]{64}$`, "a SHA-256 digest of 64 hexadecimal digits"),
		func(_ *decoder, _ config.Position, digest string) string { return strings.ToLower(digest) })
}

func filesShape(defs definitions) shape[[]config.File] {
	owner := like(`^[^-\s:][^\s:]*$`, "a name or number, without spaces, colons or a leading dash")
	entry := object("an entry of files",
		set("name", "A description of the entry. With data and dstDir, the file's name.", line(), func(f *fileEntry) *string { return &f.name }),
		set("src", "A local file, directory or glob, or a URL for the host to download.", urlOrPath(), func(f *fileEntry) *string { return &f.Src }),
		set("data", "The content, in place of src.", anyText(), func(f *fileEntry) *string { return &f.Data }),
		set("sha256", "The digest that a URL's content must have.", sha256Digest(), func(f *fileEntry) *string { return &f.SHA256 }),
		set("dst", "The path on the host, for one file.", line(), func(f *fileEntry) *string { return &f.Dst }),
		set("dstDir", "The directory on the host.", line(), func(f *fileEntry) *string { return &f.dstDir }),
		set("perm", "The file's mode, such as 0644. By default an existing file keeps its mode, and a new one gets the local file's, though never writable by all, or else 0644.", permission(), func(f *fileEntry) *fs.FileMode { return &f.Perm }),
		set("dirPerm", "The mode of directories that are created. The default is 0755.", permission(), func(f *fileEntry) *fs.FileMode { return &f.DirPerm }),
		set("user", "The owner.", owner, func(f *fileEntry) *string { return &f.User }),
		set("group", "The owning group.", owner, func(f *fileEntry) *string { return &f.Group }),
		set("restart", "A systemd unit to restart when the file changes.", unitName(), func(f *fileEntry) *string { return &f.Restart }),
	)
	expanded := convert(entry, func(d *decoder, pos config.Position, p patch[fileEntry]) []config.File {
		files, err := p.over(fileEntry{Pos: pos}).expand(d, p.find("data") != nil)
		if err != nil && p != nil {
			d.errorf(pos, "%v", err)
		}
		return files
	})
	return define(defs, "files", convert(list(expanded), func(d *decoder, pos config.Position, lists [][]config.File) []config.File {
		if len(lists) == 1 { // The files of one entry have different destinations.
			return lists[0]
		}
		for _, files := range lists {
			if !d.countCopies(pos, len(files)) {
				return nil
			}
		}
		files := slices.Concat(lists...)
		seen := map[string]config.Position{}
		for _, f := range files {
			if first, twice := seen[f.Dst]; twice {
				d.errorf(f.Pos, "%s is also written by the entry on line %d; keep one", wording.Quote(f.Dst), first.Line)
			}
			seen[f.Dst] = f.Pos
		}
		return files
	}))
}

func (e fileEntry) expand(d *decoder, hasData bool) ([]config.File, error) {
	if strings.HasSuffix(e.Dst, "/") && e.dstDir == "" {
		e.Dst, e.dstDir = "", e.Dst
	}
	// Each file gets its own copy of the destination.
	cost := 1 + (len(e.Dst)+len(e.dstDir)+len(e.name))/bytesPerCopy
	switch {
	case !d.countCopies(e.Pos, cost):
		return nil, nil
	case hasData == (e.Src != ""):
		return nil, errors.New("an entry of files needs either src or data")
	case e.SHA256 != "" && !isURL(e.Src):
		return nil, errors.New("sha256 checks a download; remove it, or make src a URL")
	case hasData && e.Dst == "" && (e.name == "" || e.dstDir == ""):
		return nil, errors.New("data needs a dst")
	case hasData:
		return []config.File{e.file("", e.name, 0o644)}, nil
	case isURL(e.Src):
		address, _, _ := strings.Cut(e.Src, "?")
		return []config.File{e.file(e.Src, path.Base(address), 0o644)}, nil
	}

	matches, err := d.findFiles(e.Src, "**")
	if err != nil {
		return nil, fmt.Errorf("src: %w", err)
	}
	if len(matches) > 1 && e.Dst != "" {
		return nil, fmt.Errorf("src names %d files and dst one; use dstDir", len(matches))
	}
	if !d.countCopies(e.Pos, cost*len(matches)) {
		return nil, nil
	}
	files := make([]config.File, len(matches))
	for i, m := range matches {
		if !m.Mode.IsRegular() || strings.ContainsFunc(m.Rel, unicode.IsControl) {
			return nil, fmt.Errorf("src: %s is not a regular file with a printable name", wording.Quote(m.Path))
		}
		files[i] = e.file(m.Path, m.Rel, inheritedPerm(m.Mode))
	}
	return files, nil
}

// findFiles is [yamlfile.FindFiles], and does each search once.
func (d *decoder) findFiles(name, inDir string) ([]yamlfile.Match, error) {
	type search struct{ name, inDir string }
	type result struct {
		matches []yamlfile.Match
		err     error
	}
	found := d.once(search{name, inDir}, func() result {
		matches, err := yamlfile.FindFiles(name, inDir)
		return result{matches, err}
	})
	return found.matches, found.err
}

// unitName returns the shape of a systemd unit's name. A name with no type is that of a service.
func unitName() shape[string] {
	return convert(like(`^\w[\w:.@\\-]*$`, "a systemd unit's name, such as agent.service"), func(_ *decoder, _ config.Position, name string) string {
		types := []string{".service", ".socket", ".timer", ".path", ".mount", ".automount", ".swap", ".target", ".slice"}
		if name == "" || slices.Contains(types, path.Ext(name)) {
			return name
		}
		return name + ".service"
	})
}

// inheritedPerm returns the default mode for a local file's copy. If anyone may write to the local file, only the
// owner may write to the copy, because Windows and FAT mounts report that mode for every file.
func inheritedPerm(local fs.FileMode) fs.FileMode {
	if local&0o002 != 0 {
		local &^= 0o022
	}
	return local.Perm()
}

// file returns the File for one source. name and perm are used unless the entry gives its own.
func (e fileEntry) file(src, name string, perm fs.FileMode) config.File {
	f := e.File
	f.KeepsMode, f.DirPerm = f.Perm == 0, cmp.Or(f.DirPerm, 0o755)
	f.Src, f.Perm, f.Dst = src, cmp.Or(f.Perm, perm), cmp.Or(f.Dst, name)
	if !path.IsAbs(f.Dst) && !strings.HasPrefix(f.Dst, "~/") {
		f.Dst = path.Join(e.dstDir, f.Dst)
	}
	f.Dst = path.Clean(strings.TrimPrefix(f.Dst, "~/"))
	return f
}

func permission() shape[fs.FileMode] {
	return shape[fs.FileMode]{&schema{Type: orNull("string", "integer")}, func(d *decoder, n *yaml.Node) fs.FileMode {
		text, ok := d.text(n)
		if !ok || text == "" {
			return 0
		}
		// Programs that write YAML turn 0644 into 420, but a person who writes 400 means 0400.
		if decimal, err := strconv.Atoi(text); err == nil && n.Tag == "!!int" && text[0] != '0' && decimal > 0 && decimal <= 0o777 {
			if decimal >= 0o400 && strings.ContainsAny(text, "89") { // These digits are not octal.
				return fs.FileMode(decimal)
			}
			d.errorf(d.pos(n), "mode %s could be octal or decimal; write it in octal with a leading zero (decimal %[1]s is %#o)", text, decimal)
			return 0
		}
		mode, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 32)
		if err != nil || mode == 0 || mode > 0o777 {
			d.errorf(d.pos(n), "expected an octal mode from 0001 to 0777, found %s", wording.Quote(text))
			return 0
		}
		return fs.FileMode(mode)
	}}
}
