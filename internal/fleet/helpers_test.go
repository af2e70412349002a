package fleet

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// recording answers the probe with a real host's reply, and keeps the commands that would change the host.
type recording struct {
	host.Link
	reply    string
	commands []remote.Command
	// images is what kubeadm lists, if it is set.
	images string
	// answer gives the output of the other commands, if it is set.
	answer func(remote.Command) (string, error)
	mu     sync.Mutex
}

func (r *recording) Run(_ context.Context, command remote.Command) ([]byte, error) {
	switch {
	case command.Vars["boundary"] != "":
		return []byte(strings.ReplaceAll(r.reply, "BOUNDARY", command.Vars["boundary"])), nil
	case strings.HasSuffix(command.Script, `" version`):
		return []byte("v1.34.3+k0s.0\n"), nil
	case strings.Contains(command.Script, "config images list"):
		return []byte(cmp.Or(r.images, "registry.k8s.io/pause:3.10.1\n")), nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commands = append(r.commands, command)
	if r.answer != nil {
		out, err := r.answer(command)
		return []byte(out), err
	}
	return []byte("0"), nil
}

// lastArgs is all that the last command was given, one argument a line.
func (r *recording) lastArgs() string {
	last := r.last()
	return strings.Join(slices.AppendSeq(slices.Clone(last.Args), maps.Values(last.Vars)), "\n")
}

func (r *recording) Open(context.Context) error { return nil }

func (r *recording) Hold(context.Context, remote.Command) (*remote.Held, error) {
	return &remote.Held{Release: func() {}, Ended: func() bool { return false }}, nil
}

// over returns a fleet whose hosts all give this recording's reply.
func (r *recording) over(cluster *config.Cluster) *Fleet {
	f := New(cluster, nil, "test")
	f.newLink = func(*remote.Dialer, config.Transport) host.Link { return r }
	return f
}

func (h *Host) facts() *plan.Facts { return h.latest.Load().Facts }

// setFlags replaces all of the host's labels and taints.
func (h *Host) setFlags(ctx context.Context, flags map[config.Key]string) error {
	var changes []plan.Change
	for key := range h.Flags() {
		changes = append(changes, plan.Change{Key: key, Op: plan.Delete})
	}
	for key, value := range flags {
		changes = append(changes, plan.Change{Key: key, Op: plan.Add, New: value})
	}
	return h.EditFlags(ctx, changes)
}

// fixture is the probe's reply from a host that k0sctl v0.31.1 gave k0s v1.34.3, without the admin's key.
func fixture(t require.TestingT, name string) string {
	reply, err := os.ReadFile("testdata/" + name + ".txt")
	require.NoError(t, err)
	return string(reply)
}

// observe takes the reply for that of the file's last host.
func observe(t require.TestingT, file, reply string) (*Host, *recording) {
	cluster, err := loader.Load([]config.Source{{Name: "f", Data: []byte(strings.ReplaceAll(file, "\t", ""))}}, nil)
	require.NoError(t, err)
	shell := &recording{reply: reply}
	f, entry := shell.over(cluster), cluster.Hosts[len(cluster.Hosts)-1]
	require.Nil(t, f.Observe(context.Background(), entry, nil).Failure)
	return f.Host(entry), shell
}

// replyOf is the probe's reply from a host with systemd and these sections. Each is a name, a newline and a text.
func replyOf(sections ...string) string {
	return strings.Join(slices.Concat([]string{"", "hostname\nh", "systemd\nyes", "clock\n0", "arch\nx86_64"}, sections, []string{"end\n"}), "\nBOUNDARY ")
}

// last returns the latest command.
func (r *recording) last() remote.Command { return r.commands[len(r.commands)-1] }

func label(name string) config.Key { return config.Key{Kind: config.Label, Name: name} }

func taint(name, effect string) config.Key {
	return config.Key{Kind: config.Taint, Name: name, Effect: effect}
}
