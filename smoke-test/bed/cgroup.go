//go:build linux

package bed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	cgroupName   = "nodectl-bed"
	cgroupRecord = "cgroups.json"
)

// cgroupMount is where machines and hosts mount their cgroups.
const cgroupMount = "/sys/fs/cgroup"

// unifiedHierarchy is the cgroup v2 tree that a hybrid machine has beside its v1 controllers. Only there does
// a host's systemd learn that a cgroup is empty. Without it, stopping a container's scope can take 90 seconds.
const unifiedHierarchy = "unified"

// cgroups is the bed's part of the machine's cgroups. It is saved before it is made, so that the next
// bed can undo it after a kill.
type cgroups struct {
	Parents     []string // the parent of the hosts' cgroups, in each hierarchy
	Hierarchies []string // v1 only: each hierarchy's mount options, such as "cpu,cpuacct" or "name=systemd", or else "unified"
	Enabled     []string // v2 only: the controllers that the machine's root didn't hand down before
}

func newCgroups(mount, dir string) (*cgroups, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(mount, &stat); err != nil {
		return nil, fmt.Errorf("%s: %w", mount, err)
	}
	if stat.Type == unix.CGROUP2_SUPER_MAGIC {
		return newCgroupsV2(mount, dir)
	}
	return newCgroupsV1(mount, dir)
}

// newCgroupsV1 puts the hosts under this process's own cgroups, so that its limits cover them.
func newCgroupsV1(mount, dir string) (*cgroups, error) {
	own, err := readWords("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	c := &cgroups{}
	for _, line := range own {
		_, line, _ = strings.Cut(line, ":")
		hierarchy, path, _ := strings.Cut(line, ":")
		hierarchy = cmp.Or(hierarchy, unifiedHierarchy)
		self := filepath.Join(mount, strings.TrimPrefix(hierarchy, "name="), path)
		if _, err := os.Stat(self); err == nil {
			c.Hierarchies = append(c.Hierarchies, hierarchy)
			c.Parents = append(c.Parents, filepath.Join(self, cgroupName))
		}
	}
	if !slices.Contains(c.Hierarchies, "name=systemd") || !slices.Contains(c.Hierarchies, unifiedHierarchy) {
		return nil, fmt.Errorf("hosts need cgroup v2, or v1 in systemd's hybrid layout, at %s", mount)
	}
	return c, c.create(dir)
}

// newCgroupsV2 puts the hosts under the root, since a v2 cgroup that holds processes, as this process's
// own does, can't hand controllers down.
func newCgroupsV2(mount, dir string) (*cgroups, error) {
	available, err := readWords(filepath.Join(mount, "cgroup.controllers"))
	if err != nil {
		return nil, err
	}
	enabled, err := readWords(filepath.Join(mount, "cgroup.subtree_control"))
	if err != nil {
		return nil, err
	}
	c := &cgroups{Parents: []string{filepath.Join(mount, cgroupName)}}
	for _, name := range []string{"cpu", "cpuset", "io", "memory", "pids"} { // what kubeadm asks for
		if slices.Contains(available, name) && !slices.Contains(enabled, name) {
			c.Enabled = append(c.Enabled, name)
		}
	}
	if err := c.create(dir); err != nil {
		return nil, err
	}
	return c, errors.Join(control(mount, "+", c.Enabled), control(c.Parents[0], "+", append(enabled, c.Enabled...)))
}

func (c *cgroups) create(dir string) error {
	record, err := json.Marshal(c)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, cgroupRecord)
	if err := errors.Join(os.WriteFile(path+".new", record, 0o600), os.Rename(path+".new", path)); err != nil {
		return err
	}
	if err := makeCgroups(c.Parents); err != nil {
		return err
	}
	return c.weigh()
}

// weigh gives the hosts together the CPU share of eight processes. By default all of them would get that of one.
func (c *cgroups) weigh() error {
	for _, parent := range c.Parents {
		for name, weight := range map[string]string{"cpu.shares": "8192", "cpu.weight": "800"} {
			path := filepath.Join(parent, name)
			if _, err := os.Stat(path); err == nil {
				return os.WriteFile(path, []byte(weight), 0)
			}
		}
	}
	return nil
}

// of returns a host's cgroup in each hierarchy.
func (c *cgroups) of(host string) []string {
	paths := make([]string, len(c.Parents))
	for i, parent := range c.Parents {
		paths[i] = filepath.Join(parent, host)
	}
	return paths
}

func undoCgroups(dir string) error {
	record, err := os.ReadFile(filepath.Join(dir, cgroupRecord))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var c cgroups
	if err := errors.Join(err, json.Unmarshal(record, &c)); err != nil {
		return err
	}
	if err := removeCgroups(c.Parents); err != nil {
		return err
	}
	if len(c.Enabled) > 0 {
		_ = control(filepath.Dir(c.Parents[0]), "-", c.Enabled) // refused if others have come to use them
	}
	return nil
}

func makeCgroups(paths []string) error {
	for _, path := range paths {
		if err := os.MkdirAll(path, 0o755); err != nil {
			return err
		}
		// A new v1 cpuset has no CPUs or memory, and takes no process until it does.
		if _, err := os.Stat(filepath.Join(path, "cpuset.effective_cpus")); err != nil {
			continue
		}
		for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
			value, err := os.ReadFile(filepath.Join(filepath.Dir(path), name))
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(path, name), value, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// thaw lets the killed processes in these trees end. runc freezes a container for a moment when it updates it,
// and on cgroup v1 a frozen process outlives SIGKILL.
func thaw(roots []string) {
	for _, root := range roots {
		// A cgroup may go at any moment, so errors mean nothing here.
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "freezer.state" {
				_ = os.WriteFile(path, []byte("THAWED"), 0)
			}
			return nil
		})
	}
}

// removeCgroups removes each tree, waiting for killed processes to leave it.
func removeCgroups(roots []string) error {
	thaw(roots)
	var paths []string
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, path := range slices.Backward(paths) {
		var err error
		_ = wait.PollUntilContextTimeout(context.Background(), 20*time.Millisecond, 30*time.Second, true,
			func(context.Context) (bool, error) {
				err = unix.Rmdir(path)
				return !errors.Is(err, unix.EBUSY), nil
			})
		if err != nil {
			return fmt.Errorf("remove cgroup %s: %w", path, err)
		}
	}
	return nil
}

// control enables (+) or disables (-) v2 controllers for the children of a cgroup.
func control(cgroup, sign string, controllers []string) error {
	var errs []error
	for _, name := range controllers {
		errs = append(errs, os.WriteFile(filepath.Join(cgroup, "cgroup.subtree_control"), []byte(sign+name), 0))
	}
	return errors.Join(errs...)
}

func readWords(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	return strings.Fields(string(text)), err
}
