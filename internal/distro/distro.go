// Package distro knows what kubeadm and k0s keep on a host, and how to change it.
// The shell that it runs there is under scripts/.
package distro

import (
	"context"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
)

// Distro is one distribution on one host. Where a method returns a time, it is
// by the host's clock, and any later word from a kubelet is from the new one.
type Distro interface {
	// WriteFlags sets the labels and taints that the kubelet registers with. It restarts nothing.
	WriteFlags(ctx context.Context, flags map[config.Key]string) error
	// Stage fetches and checks what a job needs, without disturbing what runs.
	Stage(ctx context.Context, job Job) error
	// Install joins the cluster or, with no invitation, starts one.
	Install(ctx context.Context, job Job) (time.Time, error)
	// Invite, on a controller, makes the secret with which others join.
	Invite(ctx context.Context, job Job, asController bool) (*Invitation, error)
	// Restart brings the file's settings, and the job's version if any, into effect. [Machine.Restarted] completes it.
	Restart(ctx context.Context, job Job) (time.Time, error)
	// Settled, on a controller that was restarted, fails for as long as its control plane may yet restart by itself.
	Settled(ctx context.Context) error
	// Wipe resets the host. It doesn't touch the rest of the cluster.
	Wipe(ctx context.Context) error

	// inspect fills in the machine's facts from its report.
	inspect()
	// unit is the service whose log tells why a Node doesn't come up.
	unit() string
	etcd() etcdAccess
}

// Job is what an install, upgrade or restart needs to know beyond the host's own settings.
type Job struct {
	// Version is empty for a plain restart.
	Version string
	// Controllers are the file's controllers that answered and that stay.
	Controllers []*Machine
	// Flags are the labels and taints for a new Node to register with.
	Flags      map[config.Key]string
	Invitation *Invitation
	// Leads marks the first controller to be upgraded.
	Leads bool
	// Backup is a local archive to restore a new cluster from.
	Backup string
}

// InvitationLifetime is how long a join secret works if nothing revokes it.
const InvitationLifetime = 10 * time.Minute

// Invitation is a short-lived secret for joining.
type Invitation struct {
	// Secrets names the Secrets in kube-system whose deletion revokes it.
	Secrets []string

	token, certificateKey string
	server, ca            string
}

// Shell runs scripts on a host.
type Shell interface {
	Run(ctx context.Context, command remote.Command) ([]byte, error)
	Hold(ctx context.Context, command remote.Command) (release func(), err error)
}
