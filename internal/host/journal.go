package host

import (
	"slices"
	"strings"
	"time"

	"github.com/nodectl/nodectl/internal/plan"
)

// Changed returns the paths that the host's services may not have read yet: the declared
// files that differ, and the files that an unfinished restart has already replaced.
func (s *Snapshot) Changed() []string {
	paths := strings.FieldsFunc(s.Report["replaced"], func(r rune) bool { return r == '\n' })
	for _, file := range s.Facts.StaleFiles {
		paths = append(paths, file.Dst)
	}
	return paths
}

// UploadWithRestart makes a declared file that differs part of the host's restart. See [plan.Upload.Restarts].
func (s *Snapshot) UploadWithRestart(path string) {
	if i := slices.IndexFunc(s.Facts.StaleFiles, func(file plan.Upload) bool { return file.Dst == path }); i >= 0 {
		s.Facts.StaleFiles[i].Restarts, s.Facts.StaleFiles[i].UnitOnly = true, false
	}
}

// ParseUndo reads the time that an undo script printed. It is zero if there was nothing to undo.
func ParseUndo(out string, err error) (time.Time, error) {
	if out == "" {
		return time.Time{}, err
	}
	return ParseTime(out, err)
}
