package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// originNote is where the host notes the URL and digest of a downloaded file, to save downloading it to compare.
func originNote(file config.File) string { return "/var/lib/nodectl/files/" + Digest(file.Dst) }

// InspectFiles lists in the facts the declared files that are missing or different.
func (s *Snapshot) InspectFiles() error {
	var stale []plan.Upload
	for _, file := range s.Files {
		current, err := s.upToDate(file)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Pos, err)
		}
		switch {
		case current:
		case s.Report["stat "+file.Dst] == "":
			stale = append(stale, plan.Upload{File: file, Op: plan.Add})
		default:
			stale = append(stale, plan.Upload{File: file, Op: plan.Update})
		}
	}
	s.Facts.StaleFiles = stale
	return nil
}

func (s *Snapshot) upToDate(file config.File) (bool, error) {
	want, err := s.source(file)
	// mode, user, uid, group, gid, digest
	stat := strings.Fields(s.Report["stat "+file.Dst])
	if err != nil || len(stat) < 6 {
		return false, err
	}
	if want.SHA256 == "" {
		// A file that was there before nodectl is taken to be the URL's.
		note, noted := s.Report["origin "+file.Dst]
		if !noted || note == Digest(want.From)+" "+stat[5] {
			want.SHA256 = stat[5]
		}
	}
	return want.SHA256 == stat[5] &&
		(file.Perm == 0 || stat[0] == octal(file.Perm)) &&
		(file.User == "" || slices.Contains(stat[1:3], file.User)) &&
		(file.Group == "" || slices.Contains(stat[3:5], file.Group)), nil
}

// source lacks a digest only for a URL that the file gives none for.
func (s *Snapshot) source(file config.File) (d Download, err error) {
	switch {
	case isURL(file.Src):
		return Download{From: s.Expand(file.Src, cmp.Or(s.Cluster.Version(), s.Facts.Version)), SHA256: file.SHA256}, nil
	case file.Src != "":
		d.From = file.Src
		d.SHA256, err = s.store.digest(file.Src)
		return d, err
	}
	return Download{SHA256: Digest(file.Data)}, nil
}

// Upload puts a declared file on the host, unless the probe found it right.
func (s *Snapshot) Upload(ctx context.Context, file config.File) (changed bool, err error) {
	if current, err := s.upToDate(file); current || err != nil {
		return false, err
	}
	to := Placement{Path: file.Dst, Mode: cmp.Or(file.Perm, 0o644), dirMode: file.DirPerm}
	if file.User != "" || file.Group != "" {
		to.owner = cmp.Or(file.User, "root") + ":" + cmp.Or(file.Group, "root")
	}
	from, err := s.source(file)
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
	if err != nil {
		return true, fmt.Errorf("file %s: %w", file.Dst, err)
	}
	return true, nil
}
