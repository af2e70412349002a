package host

import (
	"context"
	"crypto/rand"
	"io"
	"math"
	"os"
	"strconv"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// DiffFiles adds to the stale files how their text changes. It takes a session only if one of them may be shown.
// A file is hidden unless any user of the host can read it, before and after, and no variable's value is in it.
func (s *Snapshot) DiffFiles(ctx context.Context) error {
	wanted := map[*plan.Upload]string{}
	boundary := rand.Text()
	read := remote.Command{Script: script("public"), Vars: Vars{"boundary": boundary, "wants": "", "max_size": strconv.Itoa(plan.MaxDiffed + 1)}}
	for i := range s.Facts.StaleFiles {
		upload := &s.Facts.StaleFiles[i]
		if upload.Op == plan.Add && s.Facts.State != plan.Member {
			continue // An install would list every file in full.
		}
		text, local, err := LocalText(upload.File)
		if err != nil {
			return err
		}
		if !local || !plan.CanDiff(text) {
			continue
		}
		if upload.Hidden = upload.Perm&0o004 == 0 || upload.DirPerm&0o001 == 0 || s.Cluster.Masks(text); !upload.Hidden {
			wanted[upload], read.Args = text, append(read.Args, upload.Dst)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	reply, err := s.Link.Run(ctx, read)
	if err != nil {
		return err
	}
	found := splitReport(string(reply), boundary)
	for upload, text := range wanted {
		old, public := found["public "+upload.Dst]
		if upload.Hidden = !public || s.Cluster.Masks(old); !upload.Hidden {
			upload.Diff = plan.Diff(old, text)
		}
	}
	return nil
}

// LocalText returns the content of a declared file. It returns false for a download, and for a file that is too large to show.
func LocalText(file config.File) (text string, found bool, err error) {
	return readLocal(file, plan.MaxDiffed)
}

// LocalContent is [LocalText] for a file of any size.
func LocalContent(file config.File) (content string, found bool, err error) {
	return readLocal(file, math.MaxInt-1)
}

func readLocal(file config.File, limit int) (text string, found bool, err error) {
	if file.Src == "" || isURL(file.Src) {
		return file.Data, file.Src == "", nil
	}
	source, err := os.Open(file.Src)
	if err != nil {
		return "", false, err
	}
	defer source.Close() //nolint:errcheck // It is only read.
	data, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	return string(data), len(data) <= limit, err
}
