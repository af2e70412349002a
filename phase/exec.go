package phase

import (
	"context"
	"errors"
	"slices"

	"github.com/nodectl/nodectl/internal/plan"
)

// Exec runs a program on the hosts side by side. The outputs are in the hosts' order.
func (c *Connection) Exec(ctx context.Context, hosts plan.Hosts, argv []string, asRoot bool) plan.Outcome {
	outputs := make([]plan.Output, len(hosts))
	for i, h := range hosts {
		outputs[i].Host = h.Name
	}
	failures := each(ctx, c.batch("exec"), hosts, hostSubject, func(h *plan.Host) (err error) {
		if !h.Reachable() {
			return errors.New("it has no transport: give it one, or leave it out with --limit")
		}
		outputs[slices.Index(hosts, h)], err = c.fleet.Exec(ctx, h.Host, argv, asRoot)
		return err
	})
	outcome := plan.Outcome{Outputs: outputs}
	for _, failure := range failures {
		at := slices.IndexFunc(hosts, func(h *plan.Host) bool { return hostSubject(h) == failure.Subject })
		if hosts[at].Maintenance && outputs[at].ExitCode == nil {
			outcome.Notices = append(outcome.Notices, plan.Notice{Subject: failure.Subject, Message: "is in maintenance, and didn't answer"})
		} else {
			outcome.Failures = append(outcome.Failures, failure)
		}
	}
	return outcome
}
