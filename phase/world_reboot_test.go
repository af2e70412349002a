package phase_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/plan"
)

// bootState is what a machine keeps about its reboots.
type bootState struct {
	count int
	note  plan.Turn
	// wanted is set where its system asks for a reboot, wantedAfterPatch where it will after a patch.
	wanted, wantedAfterPatch bool
	// staysOff is set where it doesn't come back from a reboot.
	staysOff bool
}

func (w *world) bootID(name string) string { return fmt.Sprint(name, "-", w.machines[name].boot.count) }

func (w *world) health(facts map[*config.Host]*plan.Facts) map[*config.Host]*plan.Health {
	all := map[*config.Host]*plan.Health{}
	for host := range facts {
		state := w.machines[host.Name].boot
		all[host] = &plan.Health{WantsReboot: &state.wanted, Boot: plan.Boot{ID: w.bootID(host.Name), Now: time.Now(), Last: state.note}}
	}
	return all
}

func (w *world) SuspendController(*config.Host) func() { return func() {} }

// powerOn boots a machine that is off. Its kubelet reports the new boot ID a little later.
func (w *world) powerOn(name string) {
	m := w.machines[name]
	m.boot.count, m.boot.wanted, m.boot.staysOff, m.down, m.silent = m.boot.count+1, false, false, false, false
	time.AfterFunc(time.Second, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.register(name)
	})
}

func (h simHost) Patch(ctx context.Context, _ string) (string, error) {
	state := &h.machine().boot
	return "", h.do(ctx, "run", func() { state.wanted = state.wanted || state.wantedAfterPatch }, nil)
}

func (h simHost) Reboot(ctx context.Context, task plan.Reboot) (bool, error) {
	m := h.machine()
	task.Turn.At, task.Turn.Open = time.Now(), true
	if task.IfNeeded && !m.boot.wanted {
		task.Turn.From = "none"
		return false, h.do(ctx, "skip", func() { m.boot.note = task.Turn }, nil)
	}
	return true, h.do(ctx, "reboot", func() {
		m.boot.note, m.down, m.silent = task.Turn, true, true
		time.AfterFunc(20*time.Second, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			if !m.boot.staysOff {
				h.powerOn(h.entry.Name)
			}
		})
	}, nil)
}

func (h simHost) AwaitBoot(ctx context.Context, from string) (id string, err error) {
	err = await.Success(ctx, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if id = h.bootID(h.entry.Name); id == from {
			return errors.New("no answer")
		}
		return nil
	})
	return id, err
}

func (h simHost) Serves(ctx context.Context) error { return h.Settled(ctx) }

func (h simHost) CloseRound(ctx context.Context) error {
	return h.do(ctx, "close", func() { h.machine().boot.note.Open = false }, nil)
}
