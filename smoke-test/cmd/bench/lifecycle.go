//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const (
	slowMirror = 100_000_000 // bits a second
	// upgradedWorkers is how many workers stay in the cluster after its install.
	upgradedWorkers = 2
	rowTimeout      = 15 * time.Minute
)

// lifeCycleParts are the names of the rows, for -only.
const lifeCycleParts = "bare,upgrade1,ready,upgrade,flag,renew,dead"

// row is one piece of work in the life of a kubeadm cluster.
type row struct {
	// parts are the names that select it.
	parts, title string
	side         side
	shape        shape
	// installs marks work that starts from empty hosts. Other work needs a cluster, and takes the one that is there if it fits.
	installs bool
	work     func(*cluster, context.Context) (result, error)
}

// rows are in an order in which they can share clusters.
func (b *bench) rows() []row {
	bare, ready := shape{bed.Bare, b.controllers, b.workers}, shape{bed.Prepared, b.controllers, b.workers}
	one, several := shape{bed.Prepared, 1, 0}, shape{bed.Prepared, b.controllers, min(b.workers, upgradedWorkers)}
	const (
		installBare  = "install from bare hosts at 100 Mbit/s"
		installReady = "install with everything on the hosts"
		upgradeOne   = "upgrade a single controller"
		upgrade      = "upgrade a cluster"
	)
	return []row{
		{"bare", installBare, nodectl, bare, true, (*cluster).installSlowly},
		{"bare", installBare, baseline, bare, true, (*cluster).installSlowly},
		{"upgrade1", upgradeOne, nodectl, one, false, (*cluster).upgrade},
		{"upgrade1", upgradeOne, baseline, one, false, (*cluster).upgrade},
		{"ready", installReady, nodectl, ready, true, (*cluster).install},
		{"upgrade", upgrade, nodectl, several, false, (*cluster).upgrade},
		{"flag", "change an API server flag", nodectl, several, false, (*cluster).changeFlag},
		{"renew", "renew certificates", nodectl, several, false, (*cluster).renew},
		{"dead", "one host drops packets", nodectl, several, false, (*cluster).deadHost},
		{"flag,renew", "stop and start each API server", floor, several, false, (*cluster).bareRestarts},
		{"ready", installReady, baseline, ready, true, (*cluster).install},
		{"upgrade", upgrade, baseline, several, false, (*cluster).upgrade},
	}
}

// lifeCycle runs each selected row once, and prints it at once. A row that fails doesn't end the others.
func (b *bench) lifeCycle(ctx context.Context) error {
	network, err := bed.Start(ctx, bed.Options{Version: bed.PreviousVersion})
	if err != nil {
		return err
	}
	c, ours := &cluster{bench: b, Bed: network}, map[string]result{}
	var failures []error
	for _, row := range b.rows() {
		if ctx.Err() != nil || !b.selects(row.parts) || !slices.Contains(strings.Split(b.sides, ","), string(row.side)) {
			continue
		}
		fmt.Printf("\n%s %s (controllers: %d, workers: %d)\n", time.Now().Format(time.TimeOnly), row.title, row.shape.controllers, row.shape.workers)
		r, err := c.run(ctx, row)
		if err != nil {
			fmt.Printf("  %-9s FAILED: %v\n", row.side, err)
			failures = append(failures, fmt.Errorf("%s failed for %s", row.title, row.side), c.discard())
		} else if fmt.Printf("  %-9s %7.1f s\n", row.side, r.took.Seconds()); row.side == nodectl {
			ours[row.parts] = r
		} else {
			r.details = append(r.details, row.ratios(r, ours)...)
		}
		for _, line := range r.details {
			fmt.Println("    " + line)
		}
	}
	return errors.Join(errors.Join(failures...), network.Close())
}

// ratios compares the baseline's or the floor's result with those that nodectl has.
func (w row) ratios(theirs result, results map[string]result) (lines []string) {
	for part := range strings.SplitSeq(w.parts, ",") {
		switch ours, measured := results[part]; {
		case !measured:
		case w.side == floor:
			lines = append(lines, fmt.Sprintf("%s: nodectl ÷ floor = %.2f", part, ours.took.Seconds()/theirs.took.Seconds()))
		default:
			lines = append(lines, fmt.Sprintf("%s: baseline ÷ nodectl = %.2f", part, theirs.took.Seconds()/ours.took.Seconds()))
			if theirs.silence > 0 {
				lines = append(lines, fmt.Sprintf("%s, silence: nodectl ÷ baseline = %.2f", part, ours.silence.Seconds()/theirs.silence.Seconds()))
			}
		}
	}
	return lines
}

// run gets the hosts or the cluster that a row needs, which isn't timed, and then does its work.
func (c *cluster) run(ctx context.Context, w row) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, rowTimeout)
	defer cancel()
	owner := w.side
	if owner == floor {
		owner = nodectl
	}
	fits := !w.installs && c.side == owner && len(c.controllers) == w.shape.controllers && len(c.workers) >= w.shape.workers &&
		c.controllers[0].Kind == w.shape.kind && (c.version == bed.PreviousVersion || !strings.HasPrefix(w.parts, "upgrade"))
	var err error
	if fits {
		err = c.shrink(ctx, w.shape.workers)
	} else {
		c.side = owner
		if err = errors.Join(c.discard(), c.boot(ctx, w.shape)); err == nil && !w.installs {
			_, err = c.install(ctx)
		}
	}
	if err != nil {
		return result{}, fmt.Errorf("setting up: %w", err)
	}
	return w.work(c, ctx)
}
