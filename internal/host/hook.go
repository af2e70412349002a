package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/remote"
)

// shownLines is how much of a failed command's output its error holds.
const shownLines = 32

// Hook runs the user's commands in order, and returns the end of each one's output.
func (h *Host) Hook(ctx context.Context, point string, commands []string) (string, error) {
	var all []string
	for i, command := range commands {
		out, err := "", h.Lock(ctx)
		if err == nil {
			out, err = h.userOutput(h.Exec(ctx, remote.Command{Script: script("hook"), Vars: Vars{"hook_command": command}, AsUser: true}))
		}
		if all = append(all, out); err != nil {
			return strings.Join(all, "\n"), fmt.Errorf("hook %s, command %d: %w", point, i+1, err)
		}
	}
	return strings.Join(all, "\n"), nil
}

// userOutput masks the values of variables in what a user's command printed, and adds its last lines to an error.
func (h *Host) userOutput(out string, err error) (string, error) {
	// A longer value goes first, since it may contain a shorter one.
	for _, value := range slices.SortedFunc(maps.Keys(h.Cluster.Substituted), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if value = strings.TrimSpace(value); value != "" {
			out = strings.ReplaceAll(out, value, "[secret]")
		}
	}
	if lines := strings.Split(out, "\n"); err != nil && out != "" {
		err = fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-shownLines):], "\n"))
	}
	return out, err
}
