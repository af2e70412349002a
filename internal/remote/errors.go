package remote

import (
	"errors"
	"fmt"
	"strings"
)

// Errors that callers check with [errors.Is].
var (
	ErrNoRoot           = errors.New("cannot become root")
	ErrForwardingDenied = errors.New("sshd forbids TCP forwarding")
	ErrHostKey          = errors.New("host key refused")
	ErrLogin            = errors.New("login refused")
	ErrTimeout          = errors.New("no answer")
	ErrConnectionLost   = errors.New("connection lost")
)

var (
	errClosed = errors.New("the connection is closed")
	// errDropped means that sshd dropped the connection, as it does above MaxStartups. It is the only login error
	// that is retried.
	errDropped = errors.New("the server closed the connection before the key exchange (see MaxStartups in its sshd_config)")
)

// ExitError is the error of a script that ran and failed.
type ExitError struct {
	Code int
	// Stderr is the end of what the script wrote there, as the host sent it.
	Stderr string
}

// Error returns the last lines of stderr, or the code where there are none.
func (e *ExitError) Error() string {
	if text := lastLines(e.Stderr); text != "" {
		return text
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

func lastLines(text string) string {
	const keep = 32
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.TrimSpace(strings.Join(lines[max(0, len(lines)-keep):], "\n"))
}

// withOutput adds a program's output, if there is any, to err.
func withOutput(err error, output string) error {
	if text := lastLines(output); text != "" {
		return fmt.Errorf("%w: %s", err, text)
	}
	return err
}

func forwardingDenied(addr string) error {
	return fmt.Errorf("%w to %s: allow it with AllowTcpForwarding and PermitOpen in sshd_config", ErrForwardingDenied, addr)
}
