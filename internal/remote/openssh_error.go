package remote

import (
	"context"
	"errors"
	"os"
	osexec "os/exec"
	"regexp"
	"slices"
	"strings"
)

// runSSH runs ssh to its end. Its stderr is a file, as a master that goes into
// the background would keep a pipe open.
func runSSH(ctx context.Context, cmd *osexec.Cmd) error {
	stderr, err := os.CreateTemp("", "nodectl-ssh-")
	if err != nil {
		return err
	}
	defer func() {
		_ = stderr.Close()
		_ = os.Remove(stderr.Name())
	}()
	cmd.Stderr = stderr
	err = cmd.Run()
	if _, exited := errors.AsType[*osexec.ExitError](err); !exited {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	said, err := os.ReadFile(stderr.Name())
	if err != nil {
		return err
	}
	return explainSSH(string(said))
}

// sshChatter matches the lines that ssh prints only when it is verbose.
var sshChatter = regexp.MustCompile(`(?m)^(debug\d|OpenSSH_|Authenticated to |Transferred: |Bytes per second).*$`)

// explainSSH gives a failure its kind, by ssh's verbose output, which is never translated.
func explainSSH(verbose string) error {
	said := sshChatter.ReplaceAllString(verbose, "")
	has := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(said, text) })
	}
	// Each ssh on the way, a jump host's too, logs both halves of its greeting.
	greeted, answered := strings.Count(verbose, "Local version string"), strings.Count(verbose, "Remote protocol version")
	proxyFailed := has("open failed") || greeted == 1 && has("UNKNOWN port")
	kind := errors.New("ssh failed")
	switch {
	case has("Host key verification failed"):
		kind = ErrHostKey
	case has("Permission denied (", "Too many authentication failures"):
		kind = ErrLogin
	case has("timed out"):
		kind = ErrTimeout
	case greeted > answered && !proxyFailed:
		kind = errDropped
	}
	return withOutput(kind, said)
}
