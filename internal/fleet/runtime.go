package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
)

// inspectRuntime fills in the facts about containerd, and about the units that `files` restarts.
func (s *state) inspectRuntime(ctx context.Context) {
	runtime, own := s.distro.Runtime(), []string{s.distro.Unit()}
	switch {
	case runtime != nil:
		own = append(own, runtime.CRI.Unit)
		s.Facts.Preparation = plan.Preparation{Runtime: !runtime.Embedded, Pulls: runtime.NeededImages != nil}
		if err := runtime.Inspect(ctx); err != nil {
			s.Facts.Block(plan.BlocksApply, err)
		}
	case !s.Facts.Nodeless && len(s.Registries)+len(s.Images) > 0:
		s.Facts.Block(plan.BlocksApply, errors.New("`registries` and `images` work only with containerd, and this host has another runtime"))
	}
	s.InspectUnits(own...)
}

// guard returns the check for a declared file, and corrects the unit that it restarts.
// The distribution restarts its own service, and a config of containerd's always restarts containerd.
func (s *state) guard(upload *plan.Upload) (guard host.Guard) {
	if s.distro == nil {
		return guard
	}
	if runtime := s.distro.Runtime(); runtime != nil && runtime.IsConfig(upload.Dst) {
		guard.Containerd, upload.Restart = runtime.Program, runtime.CRI.Unit
	}
	if upload.Restart == s.distro.Unit() {
		upload.Restart = ""
	}
	return guard
}

// restartUnits writes containerd's files, and restarts the units whose files have changed.
// It reports whether containerd's files have.
func (s *state) restartUnits(ctx context.Context) (changed bool, err error) {
	var (
		cri    host.CRI
		remove []string
	)
	if runtime := s.distro.Runtime(); runtime != nil {
		if changed, remove, err = runtime.Write(ctx); err != nil {
			return changed, err
		}
		cri, changed = runtime.OwnCRI(), changed || slices.ContainsFunc(s.Changed(), runtime.IsConfig)
	}
	if changed || len(s.WaitingUnits()) > 0 {
		err = s.RestartUnits(ctx, cri, remove)
	}
	return changed, err
}

// restart restarts the units whose files have changed and then, unless the job is only that, Kubernetes.
func (s *state) restart(ctx context.Context, job distro.Job) (stopped time.Time, err error) {
	changed, err := s.restartUnits(ctx)
	if err != nil || job.UnitsOnly {
		return stopped, err
	}
	stopped, err = s.distro.Restart(ctx, job)
	if runtime := s.distro.Runtime(); err == nil && changed && runtime.Embedded {
		err = s.AwaitCRI(ctx, runtime.CRI)
	}
	return stopped, err
}

// loadImages does nothing on a host that has no containerd.
func (s *state) loadImages(ctx context.Context) error {
	if runtime := s.distro.Runtime(); runtime != nil {
		return s.LoadImages(ctx, runtime.Store)
	}
	return nil
}

// LoadImages makes the runtime's images match the file.
func (h *Host) LoadImages(ctx context.Context) error {
	return h.change(ctx, func(distro.Host) error { return h.latest.Load().loadImages(ctx) })
}

// prepareRuntime gives a new host containerd's files and images, and restarts the units whose files have changed.
func (s *state) prepareRuntime(ctx context.Context) error {
	if _, err := s.restartUnits(ctx); err != nil {
		return err
	}
	return s.loadImages(ctx)
}
