package phase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/fleet"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// Phase is one step of a workflow. An error from it ends the workflow; the failure of one host or Node doesn't.
type Phase struct {
	Title string
	Run   func(*Run, context.Context) error
}

// Options are the choices of one run that the file doesn't hold.
type Options struct {
	plan.Options
	Kubeconfig config.Kubeconfig
	// InCluster reaches the API as the pod that nodectl runs in.
	InCluster bool
	// Holder names this run in the locks that it takes. A run that takes none leaves it empty.
	Holder string
	// Backup is an archive to restore a new cluster from.
	Backup string
	// Patience bounds each wait for a Node or for etcd.
	Patience time.Duration
}

// Progress shows work as it happens. Its methods are called from many goroutines.
type Progress interface {
	Begin(title string, total int)
	Working(subject string)
	Finished(subject string, err error)
	End()
}

// errStopped ends a workflow over failures that are on record already.
var errStopped = errors.New("stopped")

// Run is one pass over a cluster.
type Run struct {
	// API is nil until the cluster is found, and Why says how it was.
	API *kube.Client
	Why string
	// Plan is nil until it is made.
	Plan    *plan.Plan
	Outcome plan.Outcome

	cluster  *config.Cluster
	options  Options
	progress Progress
	log      logrus.FieldLogger
	fleet    *fleet.Fleet
	routes   routes
	observed plan.Observed
	title    string

	// mu guards Outcome and what follows.
	mu       sync.Mutex
	machines map[*config.Host]*machine
	failed   map[string]bool
}

// machine is a host that has answered, and what the run has learnt about it since.
type machine struct {
	*fleet.Host
	// installed is set once the run has installed the host.
	installed bool
	// started is when, by its own clock, the run started its kubelet.
	started time.Time
}

// NewRun prepares a run. It connects to nothing yet.
func NewRun(cluster *config.Cluster, options Options, dialer *remote.Dialer, progress Progress, log logrus.FieldLogger) *Run {
	return &Run{
		cluster: cluster, options: options, progress: progress, log: log,
		fleet:    fleet.New(cluster, dialer, options.Holder),
		machines: map[*config.Host]*machine{}, failed: map[string]bool{},
		Outcome: plan.Outcome{Done: map[string]bool{}},
	}
}

// Do runs the phases in turn, and reports whether it came to their end. What went wrong is in the Outcome.
func (r *Run) Do(ctx context.Context, phases []Phase) bool {
	for _, phase := range phases {
		r.title = phase.Title
		err := phase.Run(r, ctx)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			if !errors.Is(err, errStopped) {
				r.fail("", err)
			}
			return false
		}
	}
	return true
}

// Close frees the run's locks and connections.
func (r *Run) Close() {
	r.fleet.Close()
}

func (r *Run) fail(subject string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failed[subject] = true
	r.Outcome.Failures = append(r.Outcome.Failures, plan.Failure{Subject: subject, Phase: r.title, Err: err})
}

func (r *Run) hasFailed(subject string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failed[subject]
}

// done notes that all of a subject's changes are made, unless there was an error, which it returns.
func (r *Run) done(subject string, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.Outcome.Done[subject] = true
	}
	return err
}

func (r *Run) notice(subject, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Outcome.Notices = append(r.Outcome.Notices, plan.Notice{Subject: subject, Message: fmt.Sprintf(format, args...)})
}

// machine is nil for a host that hasn't answered.
func (r *Run) machine(host *config.Host) *machine {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.machines[host]
}

// members are the controllers that are in the cluster now, in the file's order, and those that are to leave last.
// A host that joins may go on depending on the first.
func (r *Run) members() []*config.Host {
	members := r.routes.hosts()
	rank := func(m *config.Host) int {
		if m.Reset {
			return len(r.cluster.Hosts)
		}
		return slices.Index(r.cluster.Hosts, m)
	}
	slices.SortFunc(members, func(a, b *config.Host) int { return rank(a) - rank(b) })
	return members
}
