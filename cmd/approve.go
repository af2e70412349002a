package cmd

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/internal/memo"
	"github.com/nodectl/nodectl/internal/plan"
)

func approveFlag() cli.Flag {
	return stringFlag("approve", "run only the plan with this `ID`, unasked")
}

// identify gives a plan its ID, if it is to be reviewed or was. That reads the local files that the plan uses.
func (in *invocation) identify(p *plan.Plan, nodes []*corev1.Node, dryRun bool) (err error) {
	if p.Refused || !dryRun && !in.flags.IsSet("approve") {
		return nil
	}
	var digests memo.Map[string]
	p.ID, err = p.Identify(nodes, func(source string) (string, error) {
		return digests.Get(source, func() (string, error) { return digestSource(source) })
	})
	return err
}

// checkApproved returns an error unless the plan has the ID that --approve gives.
func (in *invocation) checkApproved(p *plan.Plan) error {
	switch approved := strings.TrimSpace(in.flags.String("approve")); {
	case approved == "":
		return errors.New("nothing was changed: --approve needs the ID that nodectl plan shows")
	case approved != p.ID:
		return fmt.Errorf("nothing was changed: this is not the plan %s. The file, the flags, a Node or a host has changed since then: review the new plan", approved)
	}
	return nil
}

// digestSource returns a digest of the local files that a source stands for, whatever directory they are in.
// Any other source, such as a URL, stands for itself.
func digestSource(source string) (string, error) {
	if source == "" || strings.Contains(source, "://") {
		return source, nil
	}
	paths := []string{source}
	if _, err := os.Stat(source); err != nil {
		paths, _ = filepath.Glob(strings.NewReplacer("%v", "*", "%p", "*", "%x", "").Replace(source)) // The step reports a missing file.
	}
	sum := sha256.New()
	for _, root := range paths {
		root, err := filepath.EvalSymlinks(root)
		if err == nil {
			err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
				if err != nil {
					return err
				}
				return addFile(sum, strings.TrimPrefix(path, root), path)
			})
		}
		if err != nil {
			return "", fmt.Errorf("reading a file for the plan's ID: %w", err)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// addFile writes a regular file's name, size and content.
func addFile(to io.Writer, name, path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	_, err = io.Copy(to, io.MultiReader(strings.NewReader(fmt.Sprintf("%q %d ", name, info.Size())), file))
	return err
}
