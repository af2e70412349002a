package distro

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
func originNote(file config.File) string { return "/var/lib/nodectl/files/" + digestOf(file.Dst) }

func (m *Machine) staleFiles() ([]plan.Upload, error) {
	var stale []plan.Upload
	for _, file := range m.Files {
		current, err := m.upToDate(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Pos, err)
		}
		switch {
		case current:
		case m.report["stat "+file.Dst] == "":
			stale = append(stale, plan.Upload{File: file, Op: plan.Add})
		default:
			stale = append(stale, plan.Upload{File: file, Op: plan.Update})
		}
	}
	return stale, nil
}

func (m *Machine) upToDate(file config.File) (bool, error) {
	want, err := m.source(file)
	// mode, user, uid, group, gid, digest
	stat := strings.Fields(m.report["stat "+file.Dst])
	if err != nil || len(stat) < 6 {
		return false, err
	}
	if want.sha256 == "" {
		// A file that was there before nodectl is taken to be the URL's.
		note, noted := m.report["origin "+file.Dst]
		if !noted || note == digestOf(want.from)+" "+stat[5] {
			want.sha256 = stat[5]
		}
	}
	return want.sha256 == stat[5] &&
		(file.Perm == 0 || stat[0] == octal(file.Perm)) &&
		(file.User == "" || slices.Contains(stat[1:3], file.User)) &&
		(file.Group == "" || slices.Contains(stat[3:5], file.Group)), nil
}

// source lacks a digest only for a URL that the file gives none for.
func (m *Machine) source(file config.File) (d download, err error) {
	switch {
	case isURL(file.Src):
		return download{m.expand(file.Src, cmp.Or(m.fleet.cluster.Version(), m.Facts.Version)), file.SHA256}, nil
	case file.Src != "":
		d.from = file.Src
		d.sha256, err = m.fleet.store.digest(file.Src)
		return d, err
	}
	return download{sha256: digestOf(file.Data)}, nil
}

// Upload puts a declared file on the host.
func (m *Machine) Upload(ctx context.Context, file config.File) error {
	to := placement{path: file.Dst, mode: cmp.Or(file.Perm, 0o644), dirMode: file.DirPerm}
	if file.User != "" || file.Group != "" {
		to.owner = cmp.Or(file.User, "root") + ":" + cmp.Or(file.Group, "root")
	}
	from, err := m.source(file)
	switch {
	case err != nil:
	case isURL(file.Src):
		to.note = originNote(file)
		err = m.receive(ctx, to, from, nil)
	case file.Src != "":
		err = m.upload(ctx, to, from)
	default:
		err = m.receive(ctx, to, from, strings.NewReader(file.Data))
	}
	if err != nil {
		return fmt.Errorf("file %s: %w", file.Dst, err)
	}
	return nil
}
