package host

import (
	"context"
	"errors"

	"github.com/nodectl/nodectl/internal/remote"
)

// Lock makes sure that this run holds the host's lock, and takes it again if it was lost.
// It fails if another run holds the lock, or has changed the host since it was first probed.
func (h *Host) Lock(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.holder == "" || h.generation == nil:
		return errors.New("this run only reads, and can't change a host")
	case h.lock == nil:
	case !h.lock.Ended():
		return nil
	default:
		h.lock.Release()
	}
	lock, err := h.Link.Hold(ctx, remote.Command{Script: script("lock"), Vars: Vars{
		"holder": h.holder, "run_id": h.runID, "observed": *h.generation, "retake": Bool(h.lock != nil),
	}})
	if err == nil {
		h.lock = lock
	}
	return err
}

// Unlock releases the lock, if this run holds it.
func (h *Host) Unlock() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lock != nil {
		h.lock.Release()
	}
}

// rememberGeneration keeps the generation of the first probe, which is the one that the plan is made from.
func (h *Host) rememberGeneration(generation string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.generation == nil {
		h.generation = &generation
	}
}
