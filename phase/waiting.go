package phase

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodectl/nodectl/internal/plan"
)

// lookEvery is how often a control plane is asked how far it is, while a script replaces its parts.
const lookEvery = 5 * time.Second

// waiting shows what the work on a host waits for.
func (r *run) waiting(h *plan.Host, what string) {
	what, _, _ = strings.Cut(what, "\n")
	r.Progress.Waiting(hostSubject(h), what)
}

// showing returns the result of a check. If that is an error, it shows it as the reason for the wait.
func (r *run) showing(h *plan.Host, what string, err error) error {
	if err != nil {
		r.waiting(h, what+": "+err.Error())
	}
	return err
}

// showStep shows the step's own words until stop is called. On a controller it adds the part that is not ready.
func (r *run) showStep(ctx context.Context, h *plan.Host, step plan.Step) (stop func()) {
	what := step.Kind
	if at := slices.IndexFunc(step.Lines, func(l plan.Line) bool { return strings.HasPrefix(l.Text, step.Kind) }); at >= 0 {
		what = step.Lines[at].Text
	}
	r.waiting(h, what)
	if !step.Disrupts || !step.Starts || !h.RunsControlPlane() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var looking sync.WaitGroup
	looking.Go(func() {
		for tick := time.Tick(lookEvery); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-tick:
				if r.showing(h, what, r.host(h).Settled(ctx)) == nil {
					r.waiting(h, what)
				}
			}
		}
	})
	return func() {
		cancel()
		looking.Wait()
	}
}

// logOutput logs what a user's command printed.
func (r *run) logOutput(h *plan.Host, command, out string) {
	for line := range strings.Lines(strings.TrimSpace(out)) {
		r.Log.Debugf("%s: %s: %s", hostSubject(h), command, strings.TrimSuffix(line, "\n"))
	}
}
