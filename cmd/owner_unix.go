//go:build unix

package cmd

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives a file the owner of the one that it replaces, if any, so that a run under sudo doesn't lock the user out.
func keepOwner(file *os.File, replaced fs.FileInfo) {
	if replaced == nil {
		return
	}
	if stat, ok := replaced.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid)) // Only root may give a file away.
	}
}
