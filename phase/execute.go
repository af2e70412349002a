package phase

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/internal/plan"
)

// Settings say how a run goes about its work. They don't change what it does.
type Settings struct {
	Reporter
	// Concurrency is how many hosts or Nodes are worked on at once. Zero is all.
	Concurrency int
	// WaitTimeout bounds each wait for a Node or for etcd.
	WaitTimeout time.Duration
	// Backup is the archive that the plan restores, if any.
	Backup *archive.File
	// SaveBackup stores the backup that write produces, if the plan takes one.
	SaveBackup func(write func(io.Writer) error) error
}

// errStopped ends a run whose failures are in the outcome already.
var errStopped = errors.New("stopped")

// run is one execution of a plan.
type run struct {
	Settings
	plan    *plan.Plan
	cluster Cluster
	hosts   map[*plan.Host]*progress
	tokens  joinTokens
	late    lateManifests
	// title is that of the current phase.
	title string

	mu      sync.Mutex
	outcome plan.Outcome
}

// progress is how far one host has come. Only the goroutine that works on the host changes it.
type progress struct {
	// remaining are the steps that it has yet to take.
	remaining []plan.Step
	failed    bool
	// started is when, by the host's clock, the run started its kubelet.
	started time.Time
	// bootID is set once the host has rebooted.
	bootID string
	// undone is set once a restart or upgrade of the host has been undone.
	undone bool
	// serves is set while the host is a controller in the cluster.
	serves bool
}

func (p *progress) done() bool {
	return !slices.ContainsFunc(p.remaining, func(s plan.Step) bool { return !s.Routine })
}

// Execute carries out a plan, and returns what was done and what failed.
func Execute(ctx context.Context, p *plan.Plan, cluster Cluster, settings Settings) plan.Outcome {
	r := &run{Settings: settings, plan: p, cluster: cluster, hosts: map[*plan.Host]*progress{}, outcome: plan.Outcome{Done: map[string]bool{}}}
	for _, h := range slices.Concat(p.Hosts, p.Controllers) {
		r.hosts[h] = &progress{remaining: h.Steps, serves: h.RunsControlPlane()}
	}
	err := r.runPhases(ctx)
	if r.outcome.Completed = err == nil; err != nil && !errors.Is(err, errStopped) {
		r.fail(plan.Failure{Err: err})
	}
	for _, h := range p.Hosts {
		r.outcome.Done[hostSubject(h)] = r.hosts[h].done()
	}
	return r.outcome
}

func (r *run) runPhases(ctx context.Context) error {
	defer r.late.stop()
	for _, phase := range workflow() {
		r.title = phase.title
		err := phase.run(r, ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// steps is the phase in which hosts take the steps that the plan gives them for it.
// A host that has failed, or whose turn in an earlier phase never came, takes no more.
func steps(name plan.Phase, waves func(*run, plan.Phase) []plan.Wave, onFailure onFailure) phase {
	return phase{name.String(), func(r *run, ctx context.Context) error {
		defer r.revokeTokens(ctx)
		due := func(h *plan.Host) bool {
			at := r.hosts[h]
			return !at.failed && len(at.remaining) > 0 && at.remaining[0].Phase == name
		}
		takeAll := func(h *plan.Host) error {
			for at := r.hosts[h]; due(h); at.remaining = at.remaining[1:] {
				if err := r.take(ctx, h, at.remaining[0]); err != nil {
					return err
				}
			}
			return nil
		}
		for _, wave := range waves(r, name) {
			if err := r.eachHost(ctx, wave.Window, onFailure, wave.Hosts.Where(due), takeAll); err != nil || ctx.Err() != nil {
				return err
			}
		}
		return nil
	}}
}

// eachHost also ends the run if a host fails while it has an essential step ahead.
func (r *run) eachHost(ctx context.Context, window int, onFailure onFailure, hosts plan.Hosts, work func(*plan.Host) error) error {
	failures := each(ctx, r.batch(window, onFailure), hosts, hostSubject, func(h *plan.Host) error {
		err := work(h)
		r.hosts[h].failed = err != nil
		return err
	})
	r.fail(failures...)
	if len(failures) > 0 && onFailure == endRun {
		return errStopped
	}
	for _, h := range hosts {
		if at := r.hosts[h]; at.failed && slices.ContainsFunc(at.remaining, func(s plan.Step) bool { return s.Essential }) {
			return errStopped
		}
	}
	return nil
}

// lockHosts lets a run that only edits flags and files go on without a host that is locked.
func (r *run) lockHosts(ctx context.Context) error {
	onFailure := goOn
	if r.plan.Hosts.Any((*plan.Host).Heavy) {
		onFailure = endRun
	}
	return r.eachHost(ctx, r.Concurrency, onFailure, r.plan.Locks, func(h *plan.Host) error { return r.host(h).Lock(ctx) })
}

func (r *run) batch(window int, onFailure onFailure) batch {
	return batch{Reporter: r.Reporter, title: r.title, window: window, onFailure: onFailure}
}

func (r *run) host(h *plan.Host) Host { return r.cluster.Host(h.Host) }

// controllers are those that are in the cluster now.
func (r *run) controllers() plan.Hosts {
	return r.plan.Controllers.Where(func(h *plan.Host) bool { return r.hosts[h].serves })
}

func (r *run) etcd(ctx context.Context, through plan.Hosts) plan.Etcd {
	hosts := make([]*config.Host, len(through))
	for i, h := range through {
		hosts[i] = h.Host
	}
	return r.cluster.Etcd(ctx, hosts)
}

func (r *run) fail(failures ...plan.Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, failure := range failures {
		failure.Phase = r.title
		r.outcome.Failures = append(r.outcome.Failures, failure)
	}
}

// finish notes that all of a subject's changes are made, unless there was an error, which it returns.
func (r *run) finish(subject string, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcome.Done[subject] = err == nil
	return err
}

func (r *run) notice(subject, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcome.Notices = append(r.outcome.Notices, plan.Notice{Subject: subject, Message: message})
}

func hostSubject(h *plan.Host) string { return plan.HostSubject(h.Host) }
