package distro

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/containerd"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// Runtime is a host's containerd, as its distribution runs it.
type Runtime struct {
	Base
	// CRI names containerd's own unit or, if Embedded, the distribution's.
	CRI host.CRI
	// Embedded says that the distribution's service starts containerd.
	Embedded bool
	// Program checks a config. If it isn't there, the containerd on the PATH does.
	Program string
	Store   host.ImageStore
	// Configs are patterns for the paths of containerd's configs.
	Configs []string
	// Configure says what containerd's config must be. Only with write may it take a session, and must the files' text be exact.
	Configure func(ctx context.Context, write bool) (RuntimeConfig, error)
	// NeededImages lists the images to pull for a new cluster. It is nil if none may be pulled ahead.
	NeededImages func(context.Context) ([]string, error)
}

// RuntimeConfig is a distribution's part of containerd's files.
type RuntimeConfig struct {
	// Files are those that nodectl keeps, whether or not they differ.
	Files []RuntimeFile
	// HostsDir is where containerd looks for the registries' files.
	HostsDir string
	// HoldsCredentials says that the config has the registries' credentials, so that their own files need none.
	HoldsCredentials bool
}

// RuntimeFile is one of containerd's files that nodectl writes.
type RuntimeFile struct {
	config.File
	host.Guard
	// Settings describe the change, in place of the file's path.
	Settings []plan.Setting
}

// RuntimeFiles returns the paths of containerd's files on the host.
func (b Base) RuntimeFiles() []string {
	var paths []string
	for _, section := range slices.Sorted(maps.Keys(b.Report)) {
		if name, found := strings.CutPrefix(section, "runtime "); found {
			paths = append(paths, name)
		}
	}
	return paths
}

// RuntimeText returns the text that one of containerd's files has on the host.
func (b Base) RuntimeText(path string) string { return b.Report["runtime "+path] }

// UserText returns the text that one of containerd's files will have once `files` is applied.
func (b Base) UserText(path string) string {
	if i := slices.IndexFunc(b.Files, func(file config.File) bool { return file.Dst == path }); i >= 0 {
		if declared, local, err := host.LocalText(b.Files[i]); local && err == nil {
			return declared
		}
	}
	return b.RuntimeText(path)
}

// UserConfig parses a config that nodectl doesn't edit, as it will be once `files` is applied.
func (b Base) UserConfig(path string) (*containerd.Config, error) {
	parsed, err := containerd.Parse(b.UserText(path))
	if err == nil {
		err = parsed.CheckRegistries()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

// UserHostsDir returns the directory for the registries' files, from a config that nodectl doesn't edit.
func (b Base) UserHostsDir(path string) (string, error) {
	parsed, err := b.UserConfig(path)
	if err != nil {
		return "", err
	}
	if parsed.HostsDir() == "" {
		return "", fmt.Errorf("%s is your own, and `registries` needs it to set the CRI's registry.config_path, such as to %q", path, containerd.DefaultHostsDir)
	}
	return parsed.HostsDir(), nil
}

// IsConfig reports whether containerd reads a path as a config.
func (r *Runtime) IsConfig(name string) bool {
	return slices.ContainsFunc(r.Configs, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // The patterns are constants.
		return matches
	})
}

// Inspect fills in how containerd's files and images differ from the cluster file.
func (r *Runtime) Inspect(ctx context.Context) error {
	facts := r.Facts
	if err := r.checkSyntax(); err != nil {
		return err
	}
	write, remove, err := r.changes(ctx, false)
	if err != nil {
		return err
	}
	for _, file := range write {
		if file.BackUp {
			facts.Overwrites = append(facts.Overwrites, file.Dst)
		}
	}
	if facts.State == plan.Member {
		r.planRestart(write, remove)
	}
	return r.InspectImages(r.Store)
}

// planRestart makes each change of containerd's files part of the member's restart.
func (r *Runtime) planRestart(write []RuntimeFile, remove []string) {
	facts := r.Facts
	for _, file := range write {
		facts.Settings = append(facts.Settings, r.describe(file)...)
	}
	for _, name := range remove {
		facts.Settings = append(facts.Settings, plan.Setting{Name: "remove " + name})
	}
	for _, upload := range facts.StaleFiles {
		if r.IsConfig(upload.Dst) {
			r.UploadWithRestart(upload.Dst)
		}
	}
}

// checkSyntax finds invalid TOML under `files` before any host gets it.
func (r *Runtime) checkSyntax() error {
	for _, upload := range r.Facts.StaleFiles {
		if !r.IsConfig(upload.Dst) {
			continue
		}
		text, local, err := host.LocalText(upload.File)
		if local && err == nil {
			_, err = containerd.Parse(text)
		}
		if err != nil {
			return fmt.Errorf("%s: %s is not a valid config for containerd: %w", upload.Pos, upload.Dst, err)
		}
	}
	return nil
}

func (r *Runtime) describe(file RuntimeFile) []plan.Setting {
	old := r.RuntimeText(file.Dst)
	switch {
	case len(file.Settings) > 0:
		return file.Settings
	case old == file.Data:
		return []plan.Setting{{Name: "the mode of " + file.Dst}}
	case file.BackUp: // Someone else's file may hold credentials, whatever its mode.
		return []plan.Setting{{Name: file.Dst + ", which nodectl didn't write", New: file.Data, Secret: true}}
	case file.KeepsMode || file.Perm != 0o644 || old != "" && !r.hasMode(file.Dst, 0o644):
		return []plan.Setting{{Name: file.Dst, New: file.Data, Secret: true}}
	}
	return []plan.Setting{{Name: file.Dst, Old: old, New: file.Data}}
}

func (r *Runtime) hasMode(name string, mode fs.FileMode) bool {
	return slices.Contains(strings.Split(r.Report["runtime-modes"], "\n"), fmt.Sprintf("%o %s", uint32(mode), name))
}

// changes returns the files that differ, and those that nodectl wrote and no longer needs.
func (r *Runtime) changes(ctx context.Context, exact bool) (write []RuntimeFile, remove []string, err error) {
	wanted, err := r.Configure(ctx, exact)
	if err != nil {
		return nil, nil, err
	}
	files := wanted.Files
	for _, registry := range r.Registries {
		for _, file := range containerd.RegistryFiles(wanted.HostsDir, registry, !wanted.HoldsCredentials) {
			old := r.RuntimeText(file.Dst)
			files = append(files, RuntimeFile{File: file, BackUp: old != "" && !containerd.IsOwn(old)})
		}
	}
	for _, file := range files {
		if r.Declares(file.Dst) {
			return nil, nil, host.EditConflict(file.Dst, "`registries`")
		}
		if file.Data != r.RuntimeText(file.Dst) || !file.KeepsMode && !r.hasMode(file.Dst, file.Perm) {
			write = append(write, file)
		}
	}
	for _, name := range r.RuntimeFiles() {
		if containerd.IsOwn(r.RuntimeText(name)) && !r.Declares(name) && !slices.ContainsFunc(files, func(f RuntimeFile) bool { return f.Dst == name }) {
			remove = append(remove, name)
		}
	}
	return write, remove, nil
}

// Write writes the files that differ, and returns those to remove. containerd must restart if anything changed.
func (r *Runtime) Write(ctx context.Context) (changed bool, remove []string, err error) {
	write, remove, err := r.changes(ctx, true)
	for _, file := range write {
		file.Restart = r.OwnCRI().Unit
		if _, err := r.Upload(ctx, plan.Upload{File: file.File, Restarts: r.Facts.State == plan.Member}, "", file.Guard); err != nil {
			return true, nil, fmt.Errorf("file %s: %w", file.Dst, err)
		}
	}
	return len(write)+len(remove) > 0, remove, err
}

// OwnCRI returns the CRI if containerd has a unit of its own, or else the zero value.
func (r *Runtime) OwnCRI() host.CRI {
	if r.Embedded {
		return host.CRI{}
	}
	return r.CRI
}
