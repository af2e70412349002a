package plan

import (
	"errors"
	"fmt"
)

// Stored compares the file with the settings that the cluster keeps in its API, which new hosts get.
type Stored struct {
	Settings []Setting
	// Refused are the differences that can't be applied.
	Refused []error
	// Err is why the settings are unknown.
	Err error
}

// Store changes the settings that the cluster keeps in its API.
// It comes after the controllers have restarted with them, so that a bad value is never stored.
type Store struct{ settings []Setting }

func (s Store) spec(h *Host) Spec {
	lines := []Line{line(Update, "store the cluster's settings").asking("changes the cluster's stored settings through %s")}
	for _, setting := range s.settings {
		lines = append(lines, setting.line(h))
	}
	return Spec{Kind: "store", Lines: lines, Essential: true}
}

// planStore gives the step to the last controller. A run that leaves a controller out doesn't store anything.
func (b *builder) planStore() {
	stored := b.snapshot.Stored
	for _, err := range stored.Refused {
		b.Refuse("", err)
	}
	if stored.Err != nil {
		b.fail("", fmt.Errorf("reading the cluster's stored settings: %w", stored.Err))
	}
	stays := func(h *Host) bool { return h.RunsControlPlane() && !h.Reset && !h.blocked && !h.InMaintenance() }
	controllers := b.Hosts.Where(stays)
	switch {
	case len(stored.Settings) == 0:
	case len(controllers) > 0 && len(controllers) == len(b.all.Where(stays)):
		last := controllers[len(controllers)-1]
		if !Has[Stage](last) {
			last.add(StageHosts, Stage{})
		}
		last.add(StoreSettings, Store{stored.Settings})
	case b.Hosts.Any(func(h *Host) bool { return Has[Join](h) || Has[Upgrade](h) }):
		b.Refuse("", errors.New("a host that joins or is upgraded would get the cluster's old settings: apply the new ones to all controllers first"))
	}
}
