package phase

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// readBoots asks each host that has answered about its reboots.
func (c *Connection) readBoots(ctx context.Context, facts map[*config.Host]*plan.Facts) map[*config.Host]plan.Boot {
	var mu sync.Mutex
	boots := map[*config.Host]plan.Boot{}
	answered := slices.DeleteFunc(slices.Collect(maps.Keys(facts)), func(h *config.Host) bool { return !facts[h].Known() })
	each(ctx, c.batch("read boot IDs"), answered, plan.HostSubject, func(host *config.Host) error {
		boot := c.fleet.Host(host).Boot(ctx, c.options.Reboot.IfNeeded)
		mu.Lock()
		defer mu.Unlock()
		boots[host] = boot
		return boot.Err
	})
	return boots
}

// reboot returns once the host has booted again, or has turned out to need no reboot.
func (r *run) reboot(ctx context.Context, h *plan.Host, step plan.Step, task plan.Reboot) error {
	host := r.host(h)
	if task.Run != "" {
		r.waiting(h, "the --run command")
		out, err := host.Patch(ctx, task.Run)
		if r.logOutput(h, "--run", out); err != nil {
			return fmt.Errorf("--run: %w", err)
		}
		// The command can take minutes.
		if err := r.checkSafe(ctx, h, step); err != nil {
			return err
		}
	}
	started, err := host.Reboot(ctx, task)
	if err != nil || !started {
		return err
	}
	r.waiting(h, "a login after its reboot")
	waiting, cancel := r.withTimeout(ctx)
	defer cancel()
	if r.hosts[h].bootID, err = host.AwaitBoot(waiting, task.Note.From); err != nil {
		return fmt.Errorf("it didn't come back from its reboot: %w", err)
	}
	return nil
}
