package watch

import (
	"errors"
	"reflect"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// reload switches to a new version of the file, and reports whether it did.
func (t *term) reload(cluster *config.Cluster, err error) bool {
	if err == nil && !t.ClusterFromFlags {
		err = checkSameCluster(t.File.Cluster(), cluster)
	}
	if err == nil {
		err = t.enforce(cluster)
	}
	if err != nil {
		t.Metrics.fileValid.Set(0)
		t.Log.Errorf("keeping the last good file, because the new one is refused: %v", err)
		return false
	}
	t.Metrics.fileValid.Set(1)
	t.Log.Info("reloaded the file")
	return true
}

// checkSameCluster returns an error if the new file may lead to another cluster than the one that the watcher is connected to.
func checkSameCluster(old, next *config.Cluster) error {
	const fix = ", so it may be for another cluster: restart nodectl watch to connect again"
	if old.Kubeconfig != next.Kubeconfig {
		return errors.New("spec.kubeconfig changed" + fix)
	}
	// Without spec.kubeconfig the credentials come from a controller, and without one of those from kubectl's defaults.
	before, after := controllers(old), controllers(next)
	stays := func(a config.Transport) bool {
		return slices.ContainsFunc(after, func(b config.Transport) bool { return reflect.DeepEqual(a, b) })
	}
	if old.Kubeconfig == (config.Kubeconfig{}) && len(before)+len(after) > 0 && !slices.ContainsFunc(before, stays) {
		return errors.New("it shares no controller connection with the last good file" + fix)
	}
	return nil
}

// controllers returns the transports of the controllers that have one.
func controllers(cluster *config.Cluster) []config.Transport {
	var transports []config.Transport
	for _, host := range cluster.Hosts {
		if host.Role.IsController() && host.Reachable() {
			transports = append(transports, host.Transport)
		}
	}
	return transports
}

// enforce starts to enforce a file, unless apply would refuse it.
func (t *term) enforce(cluster *config.Cluster) error {
	nodes := t.nodes.Nodes()
	whole := plan.Build(cluster, plan.Snapshot{Nodes: nodes}, t.optionsFor(cluster))
	var failures []error
	for _, failure := range whole.Failures {
		failures = append(failures, failure)
	}
	if whole.Refused {
		return errors.Join(failures...)
	}
	for _, failure := range failures {
		t.Log.Warn(failure)
	}
	for _, notice := range whole.Notices {
		// The notices about single Nodes are mostly about install, which watch doesn't handle.
		if notice.Subject == "" {
			t.Log.Info(notice.Message)
		}
	}
	t.cluster.Store(cluster)
	t.rosterStale.Store(true)
	for _, node := range nodes {
		t.queue.Add(node.Name)
	}
	return nil
}

func (t *term) optionsFor(cluster *config.Cluster) plan.Options {
	options := t.Options
	options.APIOnly, options.Prune = true, options.Prune || cluster.Options.Prune
	return options
}
