package phase

import (
	"context"
	"fmt"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// SuspendController implements [Cluster]. A host that goes off may close no connection, and requests would wait for a timeout.
func (c *Connection) SuspendController(host *config.Host) (resume func()) {
	suspended := c.routes.find(host)
	if suspended == nil {
		return func() {}
	}
	c.routes.drop(host)
	return func() { c.routes.putFirst(suspended) }
}

// reboot returns once the host has booted again, or has turned out to need no reboot.
func (r *run) reboot(ctx context.Context, h *plan.Host, step plan.Step, task plan.Reboot) error {
	if task.Run != "" {
		r.waiting(h, "the --run command")
		out, err := r.host(h).Patch(ctx, task.Run)
		if r.logOutput(h, "--run", out); err != nil {
			return fmt.Errorf("--run: %w", err)
		}
		if err := r.checkSafe(ctx, h, step); err != nil { // The command can take minutes.
			return err
		}
	}
	resume := r.cluster.SuspendController(h.Host)
	started, err := r.host(h).Reboot(ctx, task)
	if started {
		r.waiting(h, "a login after its reboot")
		waiting, cancel := r.withTimeout(ctx)
		defer cancel()
		if r.hosts[h].bootID, err = r.host(h).AwaitBoot(waiting, task.Turn.From); err != nil {
			return fmt.Errorf("it didn't come back from its reboot: %w", err)
		}
	}
	resume()
	return err
}
