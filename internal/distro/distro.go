// Package distro defines what nodectl needs from a Kubernetes distribution, and
// holds the code that distributions share. Each distribution is a package below it.
package distro

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/remote"
)

// Distribution is a kind of cluster that nodectl can install. One value serves all hosts of a run.
type Distribution interface {
	Describer
	Name() string
	// Probe returns the distribution's part of a host's probe.
	Probe(h *host.Host) remote.Command
	// Detect tells from the probe's report whether the distribution is on the host.
	Detect(report host.Report) Presence
	// Inspect fills in the facts of a host that runs the distribution, or will.
	Inspect(base Base) Host
	// CompareStored compares the file with the settings that the cluster keeps in its API. There is at least one controller.
	CompareStored(ctx context.Context, api Objects, controllers []*host.Snapshot) *Stored
	// DefaultVersion returns the version for these new hosts if neither the file nor the cluster has one.
	DefaultVersion(ctx context.Context, cluster *config.Cluster, newHosts []*config.Host) (string, error)
}

// Presence is how sure it is that a host belongs to a distribution. The highest wins.
type Presence uint8

// The degrees of presence.
const (
	Absent Presence = iota
	// Stopped means that its files are there, and its own service is not running.
	Stopped
	// Configured means that it has configured the host's kubelet.
	Configured
	// Running means that its own service is running.
	Running
)

// Host is a distribution on one host, as one probe found it. A time that a
// method returns is by the host's clock: any later kubelet status is from the new kubelet.
type Host interface {
	// InspectProvisioning fills in the facts that only a file for this distribution needs. It may take more sessions.
	InspectProvisioning(ctx context.Context) error
	// InspectSettings fills in the facts that depend on the cluster's stored settings. It may take more sessions.
	InspectSettings(ctx context.Context) error
	// CheckInstall blocks the install of a new host for reasons that take a session to find.
	CheckInstall(ctx context.Context)
	// Version returns the version that the host has or will get, for a file that names none. forNewHosts may be empty.
	Version(ctx context.Context, forNewHosts string) (string, error)
	// API returns false for a host that has no admin credentials.
	API() (API, bool)
	// Etcd tells how to reach the controller's etcd.
	Etcd() host.EtcdAccess
	// Datastore tells how to back up and restore the controller's data.
	Datastore() host.Datastore
	// Layout tells where to look for how the host is doing.
	Layout() host.Layout
	// Unit names the service whose log tells why a Node doesn't come up.
	Unit() string
	// Runtime returns nil unless the host runs its pods with containerd.
	Runtime() *Runtime

	// WriteFlags sets the labels and taints that the kubelet registers with. It restarts nothing.
	// note is one more edit, which the same command makes last.
	WriteFlags(ctx context.Context, flags map[config.Key]string, note []string) error
	// Stage fetches and checks what a job needs, without disturbing what runs.
	Stage(ctx context.Context, job Job) error
	// Prepare readies the system for Install. If it changed anything, the host is probed again first.
	Prepare(ctx context.Context) (changed bool, err error)
	// Install joins the cluster or, with no join token, starts one.
	Install(ctx context.Context, job Job) (time.Time, error)
	// NewJoinToken makes a join token on a controller. Even with an error, it returns the Secrets to revoke.
	NewJoinToken(ctx context.Context, asController bool) (*JoinToken, error)
	// Restart puts the file's settings, and the job's version if any, into effect.
	Restart(ctx context.Context, job Job) (time.Time, error)
	// Undo puts back the files that the last Restart replaced, and restarts the host. The time is zero if there were none.
	Undo(ctx context.Context) (time.Time, error)
	// Renew makes certificates again, and restarts what uses them.
	Renew(ctx context.Context, job Renewal) (time.Time, error)
	// Settled returns an error while a restarted controller's control plane is not ready, or may still restart by itself.
	Settled(ctx context.Context) error
	// Wipe resets the host. It doesn't touch the rest of the cluster.
	Wipe(ctx context.Context) error
}

// Job is what an install, upgrade or restart needs to know besides the host's own settings.
type Job struct {
	// Version is empty for a plain restart.
	Version string
	// Flags are the labels and taints for a new Node to register with.
	Flags map[config.Key]string
	// SetAside are the files that an install renames first.
	SetAside []string
	// Token is nil for the install that starts a cluster.
	Token *JoinToken
	// First marks the first controller to be upgraded.
	First bool
	// UnitsOnly marks a restart of only the units that `files` names, and not of Kubernetes.
	UnitsOnly bool
	// Restore says that the host has been given a backup's keys and data, to start the cluster from.
	Restore bool
}

// JoinTokenLifetime is how long a join token works if nothing revokes it.
const JoinTokenLifetime = 10 * time.Minute

var bootstrapTokenID = regexp.MustCompile(`^([a-z0-9]{6})\.[a-z0-9]{16}$`)

// JoinToken is a short-lived secret for joining a cluster.
type JoinToken struct {
	// Secrets names the Secrets in kube-system to delete in order to revoke it.
	Secrets []string

	// The rest is for the distribution that made the token. Value and CertificateKey are secret.
	Value, CertificateKey string
	Server, CA            string
}

// AddSecretOf adds the Secret of a bootstrap token, which is named after the token's public part.
func (t *JoinToken) AddSecretOf(bootstrapToken string) error {
	id := host.Capture(bootstrapTokenID, bootstrapToken)
	if id == "" {
		return errors.New("the controller gave no join token")
	}
	t.Secrets = append(t.Secrets, "bootstrap-token-"+id)
	return nil
}
