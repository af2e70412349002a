package phase

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

// Cluster is all that a run acts on. [Connection] is the real one.
type Cluster interface {
	// Host is asked only for hosts that answered.
	Host(*config.Host) Host
	// Datastore is asked only for controllers that answered.
	Datastore(*config.Host) Datastore
	API() API
	// Etcd reads the members and their health through these controllers.
	Etcd(ctx context.Context, through []*config.Host) plan.Etcd
	Manifests() (Manifests, error)
	// StoreSettings makes the settings that the cluster keeps in its API match the file.
	StoreSettings(context.Context) error
	// AddController lets the API be reached through a controller that has just been installed.
	AddController(*config.Host) error
	// RefreshController uses the new credentials of a controller whose certificates were renewed.
	RefreshController(*config.Host) error
	// DropController stops reaching it through one that is about to leave.
	DropController(*config.Host)
	// SuspendController stops reaching it through one that is about to reboot, until resume is called.
	SuspendController(*config.Host) (resume func())
}

// Host is one machine. A time that it returns is by its own clock: any later report from a kubelet is from the new one.
type Host interface {
	Lock(context.Context) error
	Hook(ctx context.Context, point string, commands []string) (output string, err error)
	Upload(context.Context, plan.Upload) error
	LoadImages(context.Context) error
	SetEndpoint(context.Context, plan.SetEndpoint) error
	Flags() map[config.Key]string
	EditFlags(context.Context, []plan.Change) error

	Stage(context.Context, distro.Job) error
	CheckUpgrade(context.Context, distro.Job) error
	Prepare(context.Context) error
	Install(context.Context, distro.Job) (time.Time, error)
	Restart(context.Context, distro.Job) (time.Time, error)
	Undo(context.Context) (time.Time, error)
	RestartKubelet(context.Context) (time.Time, error)
	Renew(context.Context, distro.Renewal) (time.Time, error)
	Settled(context.Context) error
	FinishRestart(context.Context) error
	Wipe(context.Context) error
	Log(context.Context) string

	Patch(ctx context.Context, command string) (output string, err error)
	Reboot(context.Context, plan.Reboot) (started bool, err error)
	AwaitBoot(ctx context.Context, from string) (bootID string, err error)
	Serves(context.Context) error
	CloseRound(context.Context) error

	NewJoinToken(ctx context.Context, asController bool) (*distro.JoinToken, error)
	RemoveEtcdMember(context.Context, plan.EtcdMember) error
}

// API is the part of the Kubernetes API that a run uses.
type API interface {
	Nodes(context.Context) ([]*corev1.Node, error)
	Node(ctx context.Context, name string) (*corev1.Node, error)
	Converge(context.Context, *plan.Node) (*corev1.Node, error)
	Edit(ctx context.Context, node *corev1.Node, change func(*corev1.Node) (*corev1.Node, error)) (*corev1.Node, error)
	DeleteNode(context.Context, *corev1.Node) error

	Cordon(ctx context.Context, node *corev1.Node, cordon bool, taint *plan.Change) (*corev1.Node, error)
	Drain(ctx context.Context, name string, options config.Drain, left func(pods []string)) error
	Uncordon(context.Context, *corev1.Node) (*corev1.Node, error)

	AwaitReady(context.Context) error
	AwaitNode(ctx context.Context, name string, check func(*corev1.Node) error) (*corev1.Node, error)
	LeaseRenewed(ctx context.Context, node string) (time.Time, error)
	HasCNI(context.Context) (bool, error)
	DeleteSystemSecrets(ctx context.Context, names []string) error
}
