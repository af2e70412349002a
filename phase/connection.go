package phase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/internal/fleet"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/memo"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// Options are the choices of one run that the file doesn't hold.
type Options struct {
	plan.Options
	// Archive is the backup that Backup describes.
	Archive    *archive.File
	Kubeconfig config.Kubeconfig
	// InCluster reaches the API as the pod that nodectl runs in.
	InCluster bool
	// Holder names this run in the locks that it takes. A run that changes nothing leaves it empty.
	Holder string
	// Manifests compares the file's manifests with the cluster too.
	Manifests bool
	// Health asks the hosts how they are doing too.
	Health bool
}

// Connection reaches a real cluster: its hosts over SSH, and its API.
type Connection struct {
	// Client is nil until the cluster is found, and Why says how it was found.
	Client *kube.Client
	Why    string

	cluster  *config.Cluster
	options  Options
	reporter Reporter
	fleet    *fleet.Fleet
	routes   routes
	health   memo.Map[*plan.Health]
	// unlisted is set if the Nodes couldn't be listed.
	unlisted  atomic.Bool
	manifests func() (*kube.Manifests, error)
}

// NewConnection connects to nothing yet.
func NewConnection(cluster *config.Cluster, options Options, dialer *remote.Dialer, reporter Reporter) *Connection {
	return &Connection{cluster: cluster, options: options, reporter: reporter, fleet: fleet.New(cluster, dialer, options.Holder)}
}

// Close frees the locks and connections.
func (c *Connection) Close() { c.fleet.Close() }

// Host implements [Cluster].
func (c *Connection) Host(host *config.Host) Host { return c.fleet.Host(host) }

// Datastore implements [Cluster].
func (c *Connection) Datastore(host *config.Host) Datastore { return c.fleet.Host(host).Datastore() }

// API implements [Cluster].
func (c *Connection) API() API { return c.Client }

// Etcd implements [Cluster].
func (c *Connection) Etcd(ctx context.Context, through []*config.Host) plan.Etcd {
	return c.fleet.Etcd(ctx, through)
}

// Manifests implements [Cluster].
func (c *Connection) Manifests() (Manifests, error) { return c.manifests() }

// StoreSettings implements [Cluster].
func (c *Connection) StoreSettings(ctx context.Context) error {
	return c.fleet.StoreSettings(ctx, c.Client)
}

// AddController implements [Cluster]. The first controller of a new cluster also gives the credentials.
func (c *Connection) AddController(host *config.Host) error {
	first := len(c.routes.all()) == 0
	route := c.routes.add(c.fleet.Host(host))
	switch {
	case route == nil:
		return errors.New("the new controller gave no credentials")
	case first:
		return c.connectThrough(route)
	}
	return nil
}

// DropController implements [Cluster].
func (c *Connection) DropController(host *config.Host) { c.routes.drop(host) }

// kubeconfig says which kubeconfig finds the cluster, and why. The reason is empty where a controller gives the credentials.
func (c *Connection) kubeconfig() (kubeconfig config.Kubeconfig, why string) {
	flags, file := c.options.Kubeconfig, c.cluster.Kubeconfig
	switch {
	case c.options.InCluster:
		return kubeconfig, "as this pod's service account"
	case flags.Path != "":
		return flags, "from --kubeconfig"
	case flags.Context != "":
		return config.Kubeconfig{Path: file.Path, Context: flags.Context}, "from --context"
	case file != kubeconfig:
		return file, "from spec.kubeconfig"
	case !slices.ContainsFunc(c.cluster.Hosts, func(h *config.Host) bool { return h.Role.IsController() && h.Reachable() }):
		return kubeconfig, "from kubectl's defaults"
	}
	return kubeconfig, ""
}

func (c *Connection) connectByKubeconfig(kubeconfig config.Kubeconfig, why string) error {
	connect := func() (*kube.Client, error) { return kube.FromKubeconfig(kubeconfig.Path, kubeconfig.Context) }
	if c.options.InCluster {
		connect = kube.InCluster
	}
	client, err := connect()
	if err != nil {
		return err
	}
	if client.Context != "" {
		why += " (context " + client.Context + ")"
	}
	c.use(client, why)
	return nil
}

// connectThrough uses a controller's credentials, and prefers its tunnel.
func (c *Connection) connectThrough(route *route) error {
	c.routes.prefer(route)
	admin, err := kube.ParseAdmin(route.api.Kubeconfig)
	if err != nil {
		return fmt.Errorf("controller %s: %w", route.Name, err)
	}
	admin.Server = "https://" + route.api.Direct
	client, err := kube.Through(admin, c.routes.dial)
	if err == nil {
		c.use(client, "as admin through controller "+route.Name)
	}
	return err
}

func (c *Connection) use(client *kube.Client, why string) {
	c.Client, c.Why, c.manifests = client, why, sync.OnceValues(client.Manifests)
}
