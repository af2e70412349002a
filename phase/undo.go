package phase

import (
	"context"
	"fmt"

	"github.com/nodectl/nodectl/internal/plan"
)

// undo gives a host that didn't come back its old settings again. It returns the cause, together with how that went.
func (r *run) undo(ctx context.Context, h *plan.Host, cause error) error {
	if ctx.Err() != nil {
		return cause
	}
	stopped, err := r.host(h).Undo(ctx)
	if err == nil && stopped.IsZero() {
		return cause
	}
	if err == nil {
		r.hosts[h].started, r.hosts[h].undone = stopped, true
		err = r.awaitReturn(ctx, h)
	}
	if err == nil {
		err = r.host(h).FinishRestart(ctx)
	}
	if err == nil {
		err = r.uncordon(ctx, h)
	}
	if err != nil {
		return fmt.Errorf("%w\nit didn't come back with its old settings either: %w", cause, err)
	}
	return fmt.Errorf("%w\nthe host has its old settings again", cause)
}
