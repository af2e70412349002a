package phase

import (
	"context"
	"errors"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

// lock takes every host that the run changes. A change to the control plane
// takes all controllers, since two runs could each spare a quorum that together they break.
func (r *Run) lock(ctx context.Context) error {
	acting := r.Plan.Hosts.Where(func(h *plan.Host) bool { return h.Action != plan.Keep })
	wanted := map[*config.Host]bool{}
	for _, host := range r.Plan.Hosts {
		wanted[host.Host] = host.Pending() || r.runsHooks(host)
	}
	controlPlane := acting.Any(isController)
	var machines []*machine
	for _, host := range r.cluster.Hosts {
		if m := r.machine(host); m != nil && (wanted[host] || controlPlane && host.Role.IsController()) {
			machines = append(machines, m)
		}
	}
	pace := r.together()
	pace.strict = len(acting) > 0
	return each(ctx, r, pace, machines, func(m *machine) string { return plan.HostSubject(m.Host.Host) }, func(m *machine) error {
		return m.Lock(ctx)
	})
}

func (r *Run) runsHooks(h *plan.Host) bool {
	return h.Facts.Known() && !h.Held && !h.Reset && len(connectHooks(h))+len(h.Hooks.Apply.Before)+len(h.Hooks.Apply.After) > 0
}

// connectHooks run no sooner than the others, since a plan must run none.
func connectHooks(h *plan.Host) []string {
	return slices.Concat(h.Hooks.Connect.Before, h.Hooks.Connect.After)
}

func (r *Run) hooks(ctx context.Context, point string, commandsOf func(*plan.Host) []string) error {
	hosts := r.Plan.Hosts.Where(func(h *plan.Host) bool { return r.runsHooks(h) && len(commandsOf(h)) > 0 })
	return r.eachHost(ctx, r.together(), hosts, func(h *plan.Host, m *machine) error { return m.Hook(ctx, point, commandsOf(h)) })
}

func (r *Run) hooksOnConnect(ctx context.Context) error { return r.hooks(ctx, "connect", connectHooks) }

// hooksBefore come after staging, since a hook may use the host's files.
func (r *Run) hooksBefore(ctx context.Context) error {
	err := r.hooks(ctx, "apply.before", func(h *plan.Host) []string { return h.Hooks.Apply.Before })
	return errors.Join(err, r.stopUnlessPrepared())
}

func (r *Run) hooksAfter(ctx context.Context) error {
	return r.hooks(ctx, "apply.after", func(h *plan.Host) []string { return h.Hooks.Apply.After })
}

// stopUnlessPrepared ends the workflow if a host has failed that the others can't go on without.
func (r *Run) stopUnlessPrepared() error {
	return r.stopIfAnyFailed(r.Plan.Taking(plan.Init, plan.Upgrade, plan.Restart))
}

// clearOldInstalls wipes what a failed install left, and takes a re-imaged controller's old self out of etcd.
func (r *Run) clearOldInstalls(ctx context.Context) error {
	running := len(r.members()) > 0
	hosts := r.Plan.Taking(plan.Init, plan.Join).Where(func(h *plan.Host) bool {
		return h.Facts.WipesFirst || running && isController(h) && h.Facts.State == plan.Empty
	})
	return r.eachHost(ctx, oneByOne(), hosts, func(h *plan.Host, m *machine) error {
		if running {
			if err := r.leaveEtcd(ctx, h); err != nil || !h.Facts.WipesFirst {
				return err
			}
		}
		return m.Wipe(ctx)
	})
}

// stage brings files and programs to every host before any is disturbed.
func (r *Run) stage(ctx context.Context) error {
	needsProgram := func(h *plan.Host) bool {
		return h.Action.Installs() || h.Action == plan.Upgrade || h.Action == plan.Restart
	}
	hosts := r.Plan.Hosts.Where(func(h *plan.Host) bool { return needsProgram(h) || len(h.Uploads) > 0 })
	err := r.eachHost(ctx, r.together(), hosts, func(h *plan.Host, m *machine) error {
		if needsProgram(h) {
			if err := m.Stage(ctx, distro.Job{Version: h.Version}); err != nil {
				return err
			}
		}
		for _, file := range m.Files {
			if err := m.Upload(ctx, file); err != nil {
				return err
			}
		}
		if h.Action == plan.Keep {
			return r.done(subjectOf(h), nil)
		}
		return nil
	})
	return errors.Join(err, r.stopUnlessPrepared())
}
