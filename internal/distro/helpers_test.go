package distro

import (
	"context"
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
)

// recording answers the probe with a real host's reply, and keeps the commands that would change the host.
type recording struct {
	Shell
	reply    string
	commands []remote.Command
}

func (r *recording) Run(_ context.Context, command remote.Command) ([]byte, error) {
	switch {
	case command.Script == script("probe"):
		return []byte(strings.ReplaceAll(r.reply, "BOUNDARY", command.Args[0])), nil
	case strings.HasSuffix(command.Script, `" version`):
		return []byte("v1.34.3+k0s.0\n"), nil
	}
	r.commands = append(r.commands, command)
	return []byte("0"), nil
}

// lastArgs is all that the last command was given, one argument a line.
func (r *recording) lastArgs() string { return strings.Join(r.commands[len(r.commands)-1].Args, "\n") }

// fixture is the probe's reply from a host that k0sctl v0.31.1 gave k0s v1.34.3, without the admin's key.
func fixture(t require.TestingT, name string) string {
	reply, err := os.ReadFile("testdata/" + name + ".txt")
	require.NoError(t, err)
	return string(reply)
}

// observe takes the reply for that of the file's last host.
func observe(t require.TestingT, file, reply string) (*Machine, *recording) {
	cluster, err := config.Load([]config.Source{{Name: "f", Data: []byte(strings.ReplaceAll(file, "\t", ""))}}, nil)
	require.NoError(t, err)
	shell := &recording{reply: reply}
	m, err := NewFleet(cluster, false).Observe(context.Background(), cluster.Hosts[len(cluster.Hosts)-1], shell, func(*Machine) {})
	require.NoError(t, err)
	return m, shell
}

func label(name string) config.Key { return config.Key{Kind: config.Label, Name: name} }

func taint(name, effect string) config.Key {
	return config.Key{Kind: config.Taint, Name: name, Effect: effect}
}
