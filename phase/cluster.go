package phase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/kube"
)

// kubeconfig says which kubeconfig finds the cluster and why, or nothing where a controller does.
func (r *Run) kubeconfig() (kubeconfig config.Kubeconfig, why string) {
	flags, file := r.options.Kubeconfig, r.cluster.Kubeconfig
	switch {
	case r.options.InCluster:
		return kubeconfig, "as this pod's service account"
	case flags.Path != "":
		return flags, "from --kubeconfig"
	case flags.Context != "":
		return config.Kubeconfig{Path: file.Path, Context: flags.Context}, "from --context"
	case file != kubeconfig:
		return file, "from spec.kubeconfig"
	case !slices.ContainsFunc(r.cluster.Hosts, func(h *config.Host) bool { return h.Role.IsController() && h.Reachable() }):
		return kubeconfig, "from kubectl's defaults"
	}
	return kubeconfig, ""
}

func (r *Run) listByKubeconfig(ctx context.Context, kubeconfig config.Kubeconfig, why string) ([]*corev1.Node, error) {
	connect := func() (*kube.Client, error) { return kube.FromKubeconfig(kubeconfig.Path, kubeconfig.Context) }
	if r.options.InCluster {
		connect = kube.InCluster
	}
	api, err := connect()
	if err != nil {
		return nil, err
	}
	if r.API, r.Why = api, why; api.Context != "" {
		r.Why += " (context " + api.Context + ")"
	}
	return api.Nodes(ctx)
}

// answer is a controller, whose machine is nil if it couldn't be probed.
type answer struct {
	host    *config.Host
	machine *machine
}

// listThroughControllers uses the first controller that answers, and the next if that one's API doesn't.
func (r *Run) listThroughControllers(ctx context.Context, answered <-chan answer, controllers int) (nodes []*corev1.Node, err error) {
	err, empty := errors.New("no controller gave the cluster's credentials"), 0
	for range controllers {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case next := <-answered:
			if next.machine == nil {
				err = r.withCause(err, next.host)
			} else if usable, connectErr := r.connectThrough(next.machine); connectErr != nil {
				err = connectErr
			} else if !usable {
				empty++
			} else if nodes, err = r.API.Nodes(ctx); err == nil {
				return nodes, nil
			}
		}
	}
	if empty == controllers {
		err = errors.New("no controller in the file holds a cluster's credentials: start a cluster with apply and spec.kubeadm or spec.k0s, or pass --kubeconfig")
	}
	return nil, err
}

// withCause adds why a controller didn't answer, where the plan won't tell.
func (r *Run) withCause(err error, host *config.Host) error {
	if !r.options.APIOnly && r.options.Limit.Takes(r.cluster, host, nil) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(err, r.observed.Hosts[host].Failure)
}

// connectThrough makes the run use a controller's credentials, if it has any.
func (r *Run) connectThrough(m *machine) (usable bool, err error) {
	api, found := r.routes.prefer(m)
	if !found {
		return false, nil
	}
	admin, err := kube.ParseAdmin(api.Kubeconfig)
	if err != nil {
		return false, fmt.Errorf("controller %s: %w", m.Name, err)
	}
	admin.Server = "https://" + api.Direct
	r.API, err = kube.Through(admin, r.routes.dial)
	r.Why = "as admin through controller " + m.Name
	return err == nil, err
}

func (r *Run) requireAPI(context.Context) error { return r.observed.NodesErr }

// Kubeconfig returns admin credentials for users. Empty arguments are filled in from the cluster and the file.
func (r *Run) Kubeconfig(server, cluster, user string) ([]byte, error) {
	for _, host := range r.cluster.Hosts {
		for _, route := range r.routes.all() {
			if route.Host.Host != host {
				continue
			}
			admin, err := kube.ParseAdmin(route.api.Kubeconfig)
			if err != nil {
				return nil, err
			}
			return admin.Kubeconfig(cmp.Or(server, route.api.Public), cmp.Or(cluster, r.cluster.Name, "cluster"), cmp.Or(user, r.cluster.User, "admin"))
		}
	}
	return nil, errors.New("no controller in the file gave the cluster's credentials")
}
