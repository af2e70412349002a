package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// originNote returns the path of the note that holds a downloaded file's URL and digest. It saves a download on each run.
func originNote(file config.File) string { return "/var/lib/nodectl/files/" + Digest(file.Dst) }

// NeedsVersion reports whether a file's URL holds the version.
func NeedsVersion(file config.File) bool {
	return isURL(file.Src) && strings.Contains(strings.ReplaceAll(file.Src, "%%", ""), "%v")
}

// Declares reports whether the host's files include a path.
func (h *Host) Declares(path string) bool {
	return slices.ContainsFunc(h.Files, func(file config.File) bool { return file.Dst == path })
}

// InspectFiles lists in the facts the declared files that are missing or different.
func (s *Snapshot) InspectFiles(ctx context.Context) error {
	for _, file := range s.Files {
		if kind, special := s.Report["special "+file.Dst]; special {
			s.Facts.Block(plan.BlocksApply, fmt.Errorf(
				"file %s is not a regular file on the host (%s), and nodectl won't replace it: unmask or remove it, or change `dst`", file.Dst, kind))
			continue
		}
		current, err := s.upToDate(ctx, file, cmp.Or(s.Cluster.Version(), s.Facts.Version))
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", file.Pos, err)
		case current:
		case s.Report.Has("stat " + file.Dst):
			s.Facts.StaleFiles = append(s.Facts.StaleFiles, plan.Upload{File: file, Op: plan.Update})
		default:
			s.Facts.StaleFiles = append(s.Facts.StaleFiles, plan.Upload{File: file, Op: plan.Add})
		}
	}
	return nil
}

// upToDate reports whether the host is known to have the file as it is declared. version is empty if it isn't known yet.
func (s *Snapshot) upToDate(ctx context.Context, file config.File, version string) (bool, error) {
	want, err := s.source(file, version)
	// mode, user, uid, group, gid, digest
	stat := strings.Fields(s.Report["stat "+file.Dst])
	switch {
	case err != nil || len(stat) < 6:
		return false, err
	case !file.KeepsMode && stat[0] != octal(file.Perm),
		file.User != "" && !slices.Contains(stat[1:3], file.User),
		file.Group != "" && !slices.Contains(stat[3:5], file.Group):
		return false, nil
	case want.SHA256 != "":
		return want.SHA256 == stat[5], nil
	case version == "" && NeedsVersion(file):
		return false, nil
	}
	if note, noted := s.Report["origin "+file.Dst]; noted {
		// Older notes have the version's + unescaped.
		return note == Digest(want.From)+" "+stat[5] || note == Digest(s.expandTokens(file.Src, version))+" "+stat[5], nil
	}
	// A download that fails counts as a difference, and apply then reports the error.
	out, _ := s.urlDigests.FirstSuccess(want.From, func() (string, error) {
		return s.Exec(ctx, remote.Command{Script: script("digest"), Vars: Vars{"url": curlQuoted(want.From)}})
	})
	return strings.HasPrefix(out, stat[5]), nil
}

// source returns where a file comes from. The digest is missing only for a URL with no sha256.
func (s *Snapshot) source(file config.File, version string) (d Download, err error) {
	switch {
	case isURL(file.Src):
		return Download{From: s.Expand(file.Src, version), SHA256: file.SHA256}, nil
	case file.Src != "":
		d.From = file.Src
		d.SHA256, err = s.store.digest(file.Src)
		return d, err
	}
	return Download{SHA256: Digest(file.Data)}, nil
}

// Guard says what must happen before a file is replaced.
type Guard struct {
	// Containerd is set for a config of containerd's, to the program that must accept it. Expected are values that it must then have.
	Containerd string
	Expected   []string
	// BackUp keeps a copy of the old file.
	BackUp bool
}

// Upload puts a declared file on the host, unless the probe found it right. version is for the %v in a URL.
func (s *Snapshot) Upload(ctx context.Context, upload plan.Upload, version string, guard Guard) (changed bool, err error) {
	file := upload.File
	if current, err := s.upToDate(ctx, file, version); current || err != nil {
		return false, err
	}
	to := Placement{Path: file.Dst, Mode: file.Perm, keepsMode: file.KeepsMode, dirMode: file.DirPerm, user: file.User, group: file.Group}
	to.restarts, to.unit, to.guard = upload.Restarts, file.Restart, guard
	from, err := s.source(file, version)
	switch {
	case err != nil:
	case isURL(file.Src):
		to.note = originNote(file)
		err = s.receive(ctx, to, from, nil)
	case file.Src != "":
		err = s.upload(ctx, to, from)
	default:
		err = s.receive(ctx, to, from, strings.NewReader(file.Data))
	}
	return true, err
}
