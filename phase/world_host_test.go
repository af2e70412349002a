package phase_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

// simHost is a machine of the world, reached through its entry in the file.
type simHost struct {
	*world
	entry *config.Host
}

func (h simHost) machine() *machine { return h.machines[h.entry.Name] }

func (h simHost) do(ctx context.Context, verb string, do, broken func()) error {
	return h.change(ctx, verb+" "+h.entry.Name, do, broken)
}

func (h simHost) Lock(context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.machine().lockedByOther {
		return errors.New("another run is changing this host")
	}
	return nil
}

func (h simHost) Hook(ctx context.Context, point string, _ []string) (string, error) {
	return "", h.do(ctx, point, func() {}, nil)
}

func (h simHost) Upload(ctx context.Context, _ plan.Upload) error {
	return h.do(ctx, "upload", func() {}, nil)
}

func (h simHost) LoadImages(ctx context.Context) error { return h.do(ctx, "images", func() {}, nil) }

func (h simHost) SetEndpoint(ctx context.Context, _ plan.SetEndpoint) error {
	return h.do(ctx, "endpoint", func() {}, nil)
}

func (h simHost) Flags() map[config.Key]string { return maps.Clone(h.machine().flags) }

func (h simHost) EditFlags(ctx context.Context, changes []plan.Change) error {
	return h.do(ctx, "flags", func() { h.machine().flags = plan.Edited(h.machine().flags, changes) }, nil)
}

func (h simHost) Stage(ctx context.Context, _ distro.Job) error {
	return h.do(ctx, "stage", func() {}, nil)
}

func (h simHost) Install(ctx context.Context, job distro.Job) (time.Time, error) {
	m, verb, half := h.machine(), "join", plan.HalfJoined
	if job.Token == nil {
		verb, half = "init", plan.HalfInitialised
	}
	// A failed join leaves no member here, since a real one would be a learner, which doesn't count for quorum.
	broken := func() { m.state, m.controller = half, h.entry.Role.IsController() }
	return time.Time{}, h.do(ctx, verb, func() {
		if job.Token == nil {
			h.members = nil
			clear(h.nodes)
		}
		if m.restore = (restoreState{}); job.Restore {
			h.restoreNodes()
		}
		m.state, m.controller, m.version, m.flags = plan.Member, h.entry.Role.IsController(), job.Version, job.Flags
		if h.register(h.entry.Name); m.controller {
			h.addMember(h.entry.Name)
		}
	}, broken)
}

func (h simHost) Restart(ctx context.Context, job distro.Job) (time.Time, error) {
	m, verb := h.machine(), "restart"
	if job.First {
		verb = "upgrade-first"
	} else if job.Version != "" {
		verb = "upgrade"
	}
	// With fewer than three members, nothing can save the quorum from a controller that stays down.
	broken := func() { m.restarting, m.down = true, !m.controller || len(h.members) >= 3 }
	return time.Time{}, h.do(ctx, verb, func() {
		if m.restarting, m.down, m.drifted = true, false, false; job.Version != "" {
			m.version = job.Version
		}
		h.register(h.entry.Name)
	}, broken)
}

func (h simHost) Undo(ctx context.Context) (time.Time, error) {
	m := h.machine()
	if !m.restarting {
		return time.Time{}, nil
	}
	// The time must not be zero, nor after the heartbeats here, which are.
	return time.Time{}.Add(-time.Second), h.do(ctx, "undo", func() {
		m.down, m.drifted = false, true
		h.register(h.entry.Name)
	}, nil)
}

func (h simHost) Settled(context.Context) error { return nil }
func (h simHost) Log(context.Context) string    { return "" }

func (h simHost) FinishRestart(ctx context.Context) error {
	return h.do(ctx, "back", func() { h.machine().restarting = false }, nil)
}

func (h simHost) Wipe(ctx context.Context) error {
	return h.do(ctx, "wipe", func() { *h.machine() = machine{} }, nil)
}

func (h simHost) NewJoinToken(ctx context.Context, _ bool) (*distro.JoinToken, error) {
	token := &distro.JoinToken{}
	return token, h.do(ctx, "token", func() { h.tokens, token.Secrets = h.tokens+1, []string{"token"} }, nil)
}

func (h simHost) RemoveEtcdMember(ctx context.Context, member plan.EtcdMember) error {
	return h.change(ctx, "leave "+member.Address, func() {
		h.members = slices.DeleteFunc(h.members, func(m plan.EtcdMember) bool { return m.ID == member.ID })
	}, nil)
}
