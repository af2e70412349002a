// Package archive writes, checks and reads backups. docs/backup.md describes the format.
//
// A backup is a gzipped tar file, which age may encrypt. Its layout extends the one that `k0s backup` writes,
// so each program can restore the other's archives.
package archive

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Format is the version of the format that this package writes, and the newest that it reads.
const Format = 1

// The names of an archive's entries.
const (
	// IndexName is the first entry, and SumsName the last.
	IndexName = "nodectl-backup.json"
	SumsName  = "SHA256SUMS"
	// SnapshotName is etcd's snapshot, which ends with its own SHA-256.
	SnapshotName = "etcd-snapshot.db"
	// APIServerDir holds the files that the API server's flags name, each under the name of its flag.
	APIServerDir = "apiserver/"
	// K0sConfigName is in every archive of a k0s cluster.
	K0sConfigName = "k0s.yaml"

	caName     = "pki/ca.crt"
	caKeyName  = "pki/ca.key"
	sqliteName = "kine-state-backup.db"
)

// Index says what an archive is a backup of. A reader ignores fields that it doesn't know.
type Index struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	// Name is the file's metadata.name, and ClusterID the SHA-256 of the cluster's CA certificate.
	Name      string `json:"name,omitempty"`
	ClusterID string `json:"clusterID"`
	// Version is the distribution's, on the controller that made the backup.
	Distribution string `json:"distribution"`
	Version      string `json:"version"`
	Controller   string `json:"controller"`
}

// sums maps each file's name to its SHA-256.
type sums map[string]string

// text returns the lines that sha256sum prints, in order of name.
func (s sums) text() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		text.WriteString(s[name] + "  " + name + "\n")
	}
	return text.String()
}

// checkName refuses a name that could lead out of the directory into which the archive is unpacked, or that a shell tool could misread.
func checkName(name string) error {
	odd := func(r rune) bool { return r == '\\' || !unicode.IsPrint(r) }
	if name == "." || !fs.ValidPath(name) || name[0] == '-' || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("the entry %q has an unsafe name", name)
	}
	return nil
}
