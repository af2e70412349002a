package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// StageRestore readies what a controller needs for a restore, without disturbing what runs.
type StageRestore struct {
	// Backup is set for the controller that gets the backup.
	Backup *Backup
	// asks is set where no later step would ask, since the controller has no data to lose.
	asks bool
}

func (s StageRestore) spec(*Host) Spec {
	text := line("", "check that etcd can be rebuilt here")
	if s.Backup != nil {
		text = line(Add, "upload and check the backup")
	}
	if s.asks {
		text = text.asking("restores a backup on %s")
	}
	return Spec{Kind: "stage", Lines: []Line{text}, Unasked: true, Light: true}
}

// StopControlPlane stops the controller's control plane until a later step starts it. Its other pods keep running.
type StopControlPlane struct {
	// KeepsData leaves etcd's data in its place, and sets a copy aside.
	KeepsData bool
}

func (s StopControlPlane) line() Line {
	if s.KeepsData {
		return line(Update, "stop the control plane, and copy etcd's data to %s", OldDataDir)
	}
	return line(Update, "stop the control plane, and move etcd's data to %s", OldDataDir)
}

func (s StopControlPlane) spec(*Host) Spec {
	return Spec{Kind: "stop", Lines: []Line{s.line().asking("stops the control plane on %s")}, Essential: true}
}

// RestoreAPIFiles puts back the files that the API server's flags name.
// Only the encryption keys replace a file that exists, since no others can read the backup's data.
type RestoreAPIFiles struct {
	// Paths are on the host, by flag.
	Paths map[string]string
}

func (r RestoreAPIFiles) spec(*Host) Spec {
	spec := Spec{Kind: "upload", Unasked: true, Light: true, Essential: true}
	for _, flag := range slices.Sorted(maps.Keys(r.Paths)) {
		text := line(Add, "restore %s, if it is missing", r.Paths[flag])
		if flag == EncryptionFlag {
			text = line(Update, "restore the encryption keys in %s, and keep a copy of any others", r.Paths[flag])
		}
		spec.Lines = append(spec.Lines, text)
	}
	return spec
}

// RestoreEtcd starts an installed controller as the only member of a new etcd cluster, with the backup's data.
type RestoreEtcd struct{ Backup *Backup }

func (r RestoreEtcd) spec(*Host) Spec {
	lines := r.Backup.lines()
	lines[1].Consent = "replaces all of the cluster's data from %s"
	return Spec{Kind: "restore", Main: true, Lines: lines, Starts: true, Essential: true, Endangers: "restore"}
}

// Reconnect restarts a worker's kubelet, which then registers its Node if the backup lacks it. Its pods keep running.
type Reconnect struct{}

func (Reconnect) spec(*Host) Spec {
	return Spec{Kind: "reconnect", Main: true, Lines: []Line{line(Update, "restart its kubelet").asking("restarts the kubelet of %s")}, Starts: true}
}

// DeleteNodes deletes the restored Nodes of machines that are gone, which would look Ready and be in the way of new ones.
type DeleteNodes struct{ replaced, kept []string }

func (d DeleteNodes) spec(*Host) Spec {
	lines := []Line{line(Delete, "delete any restored Node of a controller that is not in the file")}
	if len(d.replaced) > 0 {
		lines = append(lines, line(Delete, "delete any restored Node of the hosts that are installed anew: %s", strings.Join(d.replaced, ", ")))
	}
	return Spec{Kind: "tidy", Lines: lines, Unasked: true}
}

// Deletes reports whether the step deletes a Node.
func (d DeleteNodes) Deletes(node *corev1.Node) bool {
	named := func(name string) bool { return sameName(name, node.Name) }
	return !slices.ContainsFunc(d.kept, named) && (slices.ContainsFunc(d.replaced, named) || isControlPlane(node))
}

// PatchNodes makes the restored Nodes match the file. They can be planned only once the backup is restored.
type PatchNodes struct {
	cluster *config.Cluster         `id:"-"`
	facts   map[*config.Host]*Facts `id:"-"`
}

func (PatchNodes) spec(*Host) Spec {
	return Spec{Kind: "patch", Lines: []Line{line(Update, "give the restored Nodes the file's labels, taints and annotations")}, Unasked: true}
}

// Plan plans these Nodes.
func (p PatchNodes) Plan(nodes []*corev1.Node) *Plan {
	// The facts are from before the restore, so only those that identify a Node still hold.
	facts := map[*config.Host]*Facts{}
	for host, old := range p.facts {
		if old.Known() {
			facts[host] = &Facts{State: Member, NodeName: old.NodeName, MachineID: old.MachineID, Nodeless: old.Nodeless}
		}
	}
	b := newBuilder(p.cluster, Snapshot{Hosts: facts, Nodes: nodes}, Options{Prune: p.cluster.Options.Prune})
	b.planNodes()
	return &b.Plan
}
