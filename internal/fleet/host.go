package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"sync/atomic"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// API tells how to reach the API server on a controller.
type API = distro.API

// Host is a host that has answered. It probes again by itself when a call depends on an earlier change.
// Calls that change one host must not overlap. The other calls are safe at any time.
type Host struct {
	*config.Host

	fleet  *Fleet
	host   *host.Host
	latest atomic.Pointer[state]
	// stale is set when the host has changed since the latest probe.
	stale atomic.Bool
	// prepared is set once this run has readied the host for an install.
	prepared bool
	// flags follows edits, so that an edit needs no probe after it.
	flags atomic.Pointer[map[config.Key]string]
}

// current returns the host's distribution, after a new probe if the latest one is stale.
func (h *Host) current(ctx context.Context) (distro.Host, error) {
	if h.stale.Load() {
		if _, err := h.probe(ctx, nil); err != nil {
			return nil, err
		}
	}
	return h.lastSeen()
}

// lastSeen returns the host's distribution as the latest probe found it.
func (h *Host) lastSeen() (distro.Host, error) {
	if found := h.latest.Load(); found.distro != nil {
		return found.distro, nil
	}
	return nil, errUnmanaged
}

// change makes a change from the host's current state. Even a failed one leaves the latest probe stale.
func (h *Host) change(ctx context.Context, do func(distro.Host) error) error {
	d, err := h.current(ctx)
	if err != nil {
		return err
	}
	defer h.stale.Store(true)
	return do(d)
}

// changeAndProbe is for a change that others must see at once.
func (h *Host) changeAndProbe(ctx context.Context, do func(distro.Host) error) error {
	if err := h.change(ctx, do); err != nil {
		return err
	}
	_, err := h.probe(ctx, nil)
	return err
}

// API returns false unless the host is a member of a cluster and has admin credentials.
func (h *Host) API() (API, bool) {
	switch found := h.latest.Load(); {
	case found.Facts.State != plan.Member:
		return API{}, false
	case found.distro == nil:
		return distro.APIOf(found.Snapshot, found.Report["other-admin"])
	default:
		return found.distro.API()
	}
}

// Dial opens a TCP connection from the host's side.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	return h.host.Link.Dial(ctx, address)
}

// Lock makes sure that this run holds the host's lock now. See [host.Host.Lock].
func (h *Host) Lock(ctx context.Context) error { return h.host.Lock(ctx) }

// Hook runs the user's commands in order, and returns the end of each one's output.
func (h *Host) Hook(ctx context.Context, point string, commands []string) (string, error) {
	if len(commands) > 0 {
		h.stale.Store(true)
	}
	return h.host.Hook(ctx, point, commands)
}

// Upload puts a declared file on the host, unless it is already right.
func (h *Host) Upload(ctx context.Context, file plan.Upload) error {
	version, err := h.versionFor(ctx, file.File)
	changed := false
	if err == nil {
		found := h.latest.Load()
		guard := found.guard(&file)
		changed, err = found.Upload(ctx, file, version, guard)
	}
	if changed {
		h.stale.Store(true)
	}
	if err != nil {
		return fmt.Errorf("file %s: %w", file.Dst, err)
	}
	return nil
}

// versionFor returns what %v stands for in a file's URL: the version that the host has or will get.
func (h *Host) versionFor(ctx context.Context, file config.File) (string, error) {
	found := h.latest.Load()
	version := cmp.Or(h.fleet.cluster.Version(), found.Facts.Version)
	if version != "" || !host.NeedsVersion(file) || found.distro == nil {
		return version, nil
	}
	version, err := h.fleet.Version(ctx)
	if err != nil {
		return "", err
	}
	return found.distro.Version(ctx, version)
}

// Flags returns the labels and taints that the kubelet would register with now.
func (h *Host) Flags() map[config.Key]string { return maps.Clone(*h.flags.Load()) }

// EditFlags applies changes to [Host.Flags], and restarts nothing.
// Even with no changes, it removes the token flag of a finished join.
func (h *Host) EditFlags(ctx context.Context, changes []plan.Change) error {
	return h.change(ctx, func(d distro.Host) error {
		flags := plan.Edited(h.Flags(), changes)
		var note []string
		before := h.latest.Load().Facts.InstallNote
		if after := plan.EditedInstallNote(before, h.fleet.cluster.Name, changes); after != before {
			note = []string{plan.InstallNotePath, before, after}
		}
		err := d.WriteFlags(ctx, flags, note)
		if err == nil {
			h.flags.Store(&flags)
		}
		return err
	})
}

// Stage fetches and checks what a job needs, without disturbing what runs.
func (h *Host) Stage(ctx context.Context, job distro.Job) error {
	d, err := h.current(ctx)
	if err != nil {
		return err
	}
	return d.Stage(ctx, job)
}

// Install joins the cluster or, with no join token, starts one. It returns when it began, by the host's clock.
func (h *Host) Install(ctx context.Context, job distro.Job) (began time.Time, err error) {
	if err := h.prepare(ctx); err != nil {
		return began, err
	}
	err = h.changeAndProbe(ctx, func(d distro.Host) (err error) {
		if err := h.host.SetAside(ctx, job.SetAside); err != nil {
			return err
		}
		if job.Restore {
			if err := d.Datastore().Seed(ctx); err != nil {
				return err
			}
		}
		began, err = d.Install(ctx, job)
		return err
	})
	return began, err
}

// Restart puts the file's settings, and the job's version if any, into effect. [Host.FinishRestart] completes it.
// It returns when the old kubelet had stopped, by the host's clock.
func (h *Host) Restart(ctx context.Context, job distro.Job) (stopped time.Time, err error) {
	err = h.change(ctx, func(distro.Host) (err error) {
		stopped, err = h.latest.Load().restart(ctx, job)
		return err
	})
	return stopped, err
}

// Undo puts back the files that an unfinished restart replaced, and restarts the host. The time is zero if there were none.
func (h *Host) Undo(ctx context.Context) (time.Time, error) {
	d, err := h.lastSeen()
	if err != nil {
		return time.Time{}, err
	}
	h.stale.Store(true)
	return d.Undo(ctx)
}

// Settled returns an error while a restarted controller's control plane may still restart by itself.
func (h *Host) Settled(ctx context.Context) error {
	d, err := h.lastSeen()
	if err != nil {
		return err
	}
	return d.Settled(ctx)
}

// FinishRestart notes that the host is back. Until then, any run restarts it again before it disrupts another.
func (h *Host) FinishRestart(ctx context.Context) error {
	h.stale.Store(true)
	return h.host.FinishRestart(ctx)
}

// Wipe resets the host. It doesn't touch the rest of the cluster.
func (h *Host) Wipe(ctx context.Context) error {
	return h.changeAndProbe(ctx, func(d distro.Host) error {
		if err := errors.Join(h.latest.Load().Facts.Blocking(plan.BlocksWipe)...); err != nil {
			return err
		}
		if runtime := d.Runtime(); runtime != nil {
			if err := runtime.ForgetRegistries(ctx); err != nil {
				return err
			}
		}
		return d.Wipe(ctx)
	})
}

// NewJoinToken makes a join token on a controller. The token is never nil: even with an error, it names the Secrets to revoke.
func (h *Host) NewJoinToken(ctx context.Context, asController bool) (*distro.JoinToken, error) {
	d, err := h.lastSeen()
	if err != nil {
		return &distro.JoinToken{}, err
	}
	return d.NewJoinToken(ctx, asController)
}

// RemoveEtcdMember removes another controller from etcd through this one.
func (h *Host) RemoveEtcdMember(ctx context.Context, member plan.EtcdMember) error {
	return h.latest.Load().etcd().Remove(ctx, member)
}

// Log returns the end of the log that tells why a Node doesn't come up.
func (h *Host) Log(ctx context.Context) string {
	d, err := h.lastSeen()
	if err != nil {
		return ""
	}
	return h.host.Log(ctx, d.Unit())
}
