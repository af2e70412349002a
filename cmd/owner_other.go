//go:build !unix

package cmd

import (
	"io/fs"
	"os"
)

// keepOwner does nothing here: a new file gets its folder's permissions.
func keepOwner(*os.File, fs.FileInfo) {}
