package phase_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/phase"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// file lists the hosts. Those whose name starts with c are controllers.
func file(t require.TestingT, version string, names ...string) *config.Cluster {
	text := "spec:\n  kubeadm: {version: " + version + ", endpoint: api.example.com}\n  defaults: {labels: {install: [a=b], apply: [c=d]}}\n  hosts:\n"
	for _, name := range names {
		role := config.Worker
		if name[0] == 'c' {
			role = config.Controller
		}
		text += fmt.Sprintf("    - {role: %s, ssh: {address: %s}}\n", role, name)
	}
	cluster, err := loader.Load([]config.Source{{Name: "cluster.yaml", Data: []byte(text)}}, nil)
	require.NoError(t, err)
	return cluster
}

// running builds a cluster of these hosts, and forgets how it did.
func running(t require.TestingT, version string, names ...string) (*world, *config.Cluster) {
	w, cluster := newWorld(), file(t, version, names...)
	for _, name := range names {
		w.machines[name] = &machine{}
	}
	require.Empty(t, w.apply(cluster, plan.Options{}))
	w.events = nil
	return w, cluster
}

func (w *world) plan(cluster *config.Cluster, options plan.Options) *plan.Plan {
	return plan.Build(cluster, w.observe(cluster, options), options)
}

// apply gives consent to everything, and returns the failures as text.
func (w *world) apply(cluster *config.Cluster, options plan.Options) string {
	p := w.plan(cluster, options)
	failures := p.Failures
	if !p.Refused {
		failures = append(failures, w.execute(context.Background(), p).Failures...)
	}
	if len(failures) == 0 {
		return ""
	}
	return fmt.Sprint(failures)
}

func (w *world) execute(ctx context.Context, p *plan.Plan) plan.Outcome {
	log := logrus.New()
	log.SetOutput(io.Discard)
	return phase.Execute(ctx, p, w, phase.Settings{Progress: noProgress{}, Log: log, Concurrency: 30, WaitTimeout: time.Minute})
}

// failOn makes each of these events fail.
func (w *world) failOn(events ...string) {
	w.fault = func(event string) error {
		if slices.Contains(events, event) {
			return errInjected
		}
		return nil
	}
}

// verbs lists what happened to one host or its Node.
func (w *world) verbs(name string) string {
	var verbs []string
	for _, event := range w.events {
		if verb, found := strings.CutSuffix(event, " "+name); found {
			verbs = append(verbs, verb)
		}
	}
	return strings.Join(verbs, " ")
}

// subjects lists to whom one thing happened, in order.
func (w *world) subjects(verb string) []string {
	var names []string
	for _, event := range w.events {
		if name, found := strings.CutPrefix(event, verb+" "); found {
			names = append(names, name)
		}
	}
	return names
}

// simulate runs a test on a simulated clock, so that its waits take no time.
func simulate(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

type noProgress struct{}

func (noProgress) Begin(string, int)      {}
func (noProgress) Working(string)         {}
func (noProgress) Finished(string, error) {}
func (noProgress) Waiting(string, string) {}
func (noProgress) End()                   {}
