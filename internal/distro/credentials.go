package distro

import (
	"context"
	"fmt"

	"github.com/nodectl/nodectl/internal/containerd"
)

// ForgetRegistries undoes what `registries` wrote, so that a host that leaves the cluster keeps no password. It restarts nothing.
func (r *Runtime) ForgetRegistries(ctx context.Context) error {
	var own, edits []string
	for _, name := range r.RuntimeFiles() {
		switch text := r.RuntimeText(name); {
		case r.Declares(name):
		case containerd.IsOwn(text):
			own = append(own, name)
		case containerd.WasEdited(text):
			edited, err := containerd.Edit(text, containerd.Wanted{})
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			if edited.Changed {
				edits = append(edits, name, text, edited.Text)
			}
		}
	}
	return r.RemoveRuntimeFiles(ctx, own, edits)
}
