package distro

import (
	"context"
	"fmt"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// Machine is a host that has answered. Its Distro is what it runs or is to run, and nil for any other kind.
type Machine struct {
	*config.Host
	Distro
	Facts *plan.Facts

	fleet  *Fleet
	shell  Shell
	report report
	// nodeIP is the address that a member's kubelet was given, if any.
	nodeIP string
}

// Refresh observes the host again.
func (m *Machine) Refresh(ctx context.Context) error {
	if err := m.probe(ctx); err != nil {
		return err
	}
	return m.inspectForProvisioning(ctx)
}

// Lock keeps other runs off the host until release is called or this process dies.
// It fails if one has changed the host since it was observed.
func (m *Machine) Lock(ctx context.Context, holder string) (release func(), err error) {
	return m.shell.Hold(ctx, remote.Command{Script: script("lock"), Args: []string{holder, m.report["generation"]}})
}

// Hook runs the user's commands in turn.
func (m *Machine) Hook(ctx context.Context, point string, commands []string) error {
	for i, command := range commands {
		if _, err := m.shell.Run(ctx, remote.Command{Script: script("hook"), Args: []string{command}, Env: m.Environment, AsUser: true}); err != nil {
			return fmt.Errorf("hook %s, command %d: %w", point, i+1, err)
		}
	}
	return nil
}

// Restarted notes that the host is back. Until then, any run restarts it again before it disrupts another.
func (m *Machine) Restarted(ctx context.Context) error { return m.run(ctx, "restarted") }

// Log returns the end of the log that tells why a Node doesn't come up.
func (m *Machine) Log(ctx context.Context) string {
	out, _ := m.shell.Run(ctx, remote.Command{Script: script("log") + `log_tail "$1"`, Args: []string{m.unit()}})
	return strings.TrimSpace(string(out))
}
