package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	osexec "os/exec"
	"strings"
)

func (o *openSSH) DialContext(ctx context.Context, _, addr string) (net.Conn, error) {
	conn, err := o.forward(ctx, addr)
	if err != nil && o.options["controlpath"] != "none" {
		// Try again without the master, which doesn't report why the server refused.
		return o.forward(ctx, addr, "-o", "ControlPath=none")
	}
	return conn, err
}

// forward opens a TCP connection with ssh -W. Only ssh's debug output shows when the channel is open.
func (o *openSSH) forward(ctx context.Context, addr string, flags ...string) (net.Conn, error) {
	life, kill := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, kill)()
	cmd := o.command(life, append(flags, "-o", "LogLevel=DEBUG2", "-W", addr)...)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr, cmd.Start()); err != nil {
		kill()
		return nil, err
	}
	stream := &sshStream{stdout, stdin, cmd, kill}
	var output tail
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		switch line := lines.Text(); {
		case strings.Contains(line, ": open confirm") || strings.Contains(line, "master session id"):
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return withDeadlines(stream), nil
		case !strings.HasPrefix(line, "debug"):
			_, _ = fmt.Fprintln(&output, line)
		}
	}
	_ = stream.Close()
	if _, why, ok := strings.Cut(output.String(), "open failed: "); ok {
		if strings.HasPrefix(why, "administratively prohibited") {
			return nil, forwardingDenied(addr)
		}
		why, _, _ = strings.Cut(why, "\n")
		return nil, errors.New(why)
	}
	return nil, explainSSH(output.String())
}

type sshStream struct {
	io.Reader
	io.Writer
	cmd  *osexec.Cmd
	kill func()
}

func (s *sshStream) Close() error {
	s.kill()
	return s.cmd.Wait()
}
