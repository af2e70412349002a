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

// runSSH runs ssh and waits for it. Its stderr goes to a file, because a master that moves to the background would
// keep a pipe open.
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
	output, err := os.ReadFile(stderr.Name())
	if err != nil {
		return err
	}
	return explainSSH(string(output))
}

// verboseLines matches the lines that ssh prints only when it is verbose.
var verboseLines = regexp.MustCompile(`(?m)^(debug\d|OpenSSH_|Authenticated to |Transferred: |Bytes per second).*$`)

// explainSSH classifies a failure by ssh's verbose output, which is never translated.
func explainSSH(verbose string) error {
	output := verboseLines.ReplaceAllString(verbose, "")
	has := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(output, text) })
	}
	// Each ssh process, including a jump host's, logs the version that it sent and the version that it received.
	sent, received := strings.Count(verbose, "Local version string"), strings.Count(verbose, "Remote protocol version")
	proxyFailed := has("open failed") || sent == 1 && has("UNKNOWN port")
	kind := errors.New("ssh failed")
	switch {
	case has("Host key verification failed"):
		kind = ErrHostKey
	case has("Permission denied (", "Too many authentication failures"):
		kind = ErrLogin
	case has("timed out"):
		kind = ErrTimeout
	case sent > received && !proxyFailed:
		kind = errDropped
	}
	return withOutput(kind, output)
}
