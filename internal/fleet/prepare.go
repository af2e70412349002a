package fleet

import "context"

// Prepare does the part of [Host.Install] that needs no cluster, and pulls the images that the host will need.
func (h *Host) Prepare(ctx context.Context) error {
	defer h.stale.Store(true)
	if err := h.prepare(ctx); err != nil {
		return err
	}
	found := h.latest.Load()
	runtime := found.distro.Runtime()
	if runtime == nil || runtime.NeededImages == nil {
		return nil
	}
	images, err := runtime.NeededImages(ctx)
	if err != nil {
		return err
	}
	return found.PullImages(ctx, runtime.CRI, images)
}

// prepare readies the system and its runtime for an install, unless this run has done that.
func (h *Host) prepare(ctx context.Context) error {
	if h.prepared {
		return nil
	}
	d, err := h.current(ctx)
	if err != nil {
		return err
	}
	changed, err := d.Prepare(ctx)
	if h.stale.Store(changed); err != nil {
		return err
	}
	if _, err = h.current(ctx); err == nil {
		err = h.latest.Load().prepareRuntime(ctx)
	}
	h.prepared = err == nil
	h.stale.Store(err != nil)
	return err
}
