//go:build linux

package remote_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

// requireVerbatim sends every byte, and text that shells are apt to interpret.
func requireVerbatim(t *testing.T, conn *remote.Conn, asUser bool) {
	t.Helper()
	var every []byte
	for b := range 255 {
		every = append(every, byte(b+1))
	}
	args := []string{string(every), "", "-n", "a  b", "'\"$HOME`id`$(id)\\%s!!", "\n\nend\n", "*", "~", "é\xe2\n", `'"$_nl"'`}
	out := run(t, conn, remote.Command{
		Script: "printf '%s|' \"$@\"\nsh -c 'printf %s \"$VALUE\"'\ncat",
		Args:   args, Env: map[string]string{"VALUE": string(every)}, AsUser: asUser,
		Stdin: strings.NewReader("\x00input\r\n"),
	})
	require.Equal(t, strings.Join(args, "|")+"|"+string(every)+"\x00input\r\n", out)
}

func TestTextArrivesAsWritten(t *testing.T) {
	overAll(t, func(t *testing.T, conn *remote.Conn) {
		requireVerbatim(t, conn, true)
		require.Equal(t, "0\n", run(t, conn, asUser("cat; echo $#")))
	})
}

func TestFailureHasCodeAndStderr(t *testing.T) {
	overAll(t, func(t *testing.T, conn *remote.Conn) {
		out, err := conn.Run(t.Context(), asUser("echo partial; echo why >&2; exit 7"))
		require.Equal(t, &remote.ExitError{Code: 7, Stderr: "why\n"}, err)
		require.EqualError(t, err, "why")
		require.Equal(t, "partial\n", string(out))

		_, err = conn.Run(t.Context(), asUser("false; echo went on"))
		require.EqualError(t, err, "exit status 1")
		_, err = conn.Run(t.Context(), asUser("echo $not_set"))
		require.ErrorContains(t, err, "not_set")
	})
}

func TestOutputIsBounded(t *testing.T) {
	overAll(t, func(t *testing.T, conn *remote.Conn) {
		_, err := conn.Run(t.Context(), asUser("head -c 34000000 /dev/zero"))
		require.EqualError(t, err, "the script printed more than 32 MiB")

		_, err = conn.Run(t.Context(), asUser("seq 100000 >&2; false"))
		var exit *remote.ExitError
		require.ErrorAs(t, err, &exit)
		require.Len(t, exit.Stderr, 16<<10)
		require.Equal(t, sshtest.Run(t, "seq", "99969", "100000"), err.Error()+"\n")
	})
}

func TestLargeInput(t *testing.T) {
	overAll(t, func(t *testing.T, conn *remote.Conn) {
		sum := sha256.New()
		cmd := asUser("sha256sum")
		cmd.Stdin = io.TeeReader(io.LimitReader(rand.Reader, 16<<20), sum)
		got := run(t, conn, cmd)
		require.Equal(t, fmt.Sprintf("%x  -\n", sum.Sum(nil)), got)

		require.Equal(t, "unread\n", run(t, conn, remote.Command{Script: "echo unread", Stdin: rand.Reader, AsUser: true}))
		require.Equal(t, "500000\n", run(t, conn, asUser("echo ${#1}", strings.Repeat("long\n", 100000))))

		broken := errors.New("disk error")
		_, err := conn.Run(t.Context(), remote.Command{Script: "cat", Stdin: iotest.ErrReader(broken), AsUser: true})
		require.ErrorIs(t, err, broken)
	})
}

func TestSecretsStayOutOfArgvAndLogs(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{Lines: []string{"LogLevel DEBUG3"}, Account: &sshtest.Account{Sudoers: sudoAll}})
		var log bytes.Buffer
		logger := &logrus.Logger{Out: &log, Level: logrus.TraceLevel, Formatter: new(logrus.TextFormatter)}
		conn, err := newDialer(t, s, remote.Options{Log: logger}).Connect(t.Context(), transport(s, 0))
		require.NoError(t, err)
		secret := rand.Text()
		// The client runs on the same machine, so this covers both sides.
		argv := run(t, conn, remote.Command{
			Script: "cat /proc/[0-9]*/cmdline || true # " + secret, Args: []string{secret}, Env: map[string]string{"TOKEN": secret},
		})
		require.True(t, strings.Contains(argv, "sudo\x00-n\x00sh"))
		require.False(t, strings.Contains(argv+s.Log()+log.String(), secret))
	})
}

func TestConnectOpensNoSessionAndRunOne(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{Account: &sshtest.Account{Sudoers: sudoAll}})
		conn := connect(t, s, transport(s, 0))
		require.Zero(t, logged(s, "Starting session"))
		run(t, conn, remote.Command{Script: "true"})
		run(t, conn, remote.Command{Script: "true"})
		require.Equal(t, 2, logged(s, "Starting session"))
		require.Equal(t, 1, logged(s, "Accepted publickey"))
	})
}

func TestMoreRunsThanMaxSessions(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{Lines: []string{"MaxSessions 2"}})
		conn := connect(t, s, transport(s, 0))
		var runs errgroup.Group
		for i := range 15 {
			runs.Go(func() error {
				out, err := conn.Run(t.Context(), asUser(`printf %s "$1"`, strconv.Itoa(i)))
				if err == nil && string(out) != strconv.Itoa(i) {
					return fmt.Errorf("run %d printed %q", i, out)
				}
				return err
			})
		}
		require.NoError(t, runs.Wait())
	})
}

const lockScript = `exec 9>"$1"; flock -n 9 || { echo busy >&2; exit 3; }; echo locked; cat`

func TestHold(t *testing.T) {
	sshtest.Need(t, "flock")
	overAll(t, func(t *testing.T, conn *remote.Conn) {
		lock := asUser(lockScript, filepath.Join(t.TempDir(), "lock"))
		ctx, cancel := context.WithCancel(t.Context())
		held, err := conn.Hold(ctx, lock)
		require.NoError(t, err)
		cancel()
		_, err = conn.Hold(t.Context(), lock)
		require.Equal(t, &remote.ExitError{Code: 3, Stderr: "busy\n"}, err)

		held.Release()
		held.Release()
		eventually(t, func() bool { _, err := conn.Hold(t.Context(), lock); return err == nil })
		conn.Close()
		sshtest.Run(t, "flock", "-w", "30", lock.Args[0], "true")
	})
}

func TestHoldEndsWhenTheProcessIsKilled(t *testing.T) {
	type job struct {
		Environ config.Environ
		To      config.Transport
		Lock    string
	}
	const jobVariable = "NODECTL_TEST_HOLD"
	if text := os.Getenv(jobVariable); text != "" {
		var j job
		require.NoError(t, json.Unmarshal([]byte(text), &j))
		conn, err := remote.NewDialer(remote.Options{Environ: j.Environ}).Connect(t.Context(), j.To)
		require.NoError(t, err)
		_, err = conn.Hold(t.Context(), asUser(lockScript, j.Lock))
		require.NoError(t, err)
		require.Error(t, exec.Command("flock", "-n", j.Lock, "true").Run())
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	t.Parallel()
	sshtest.Need(t, "flock")
	s := sshtest.Start(t, sshtest.Config{})
	system := s.OpenSSH(0)
	system.OpenSSH.DisableMultiplexing = true // a master would outlive the test
	for _, to := range []config.Transport{s.SSH(0), system, {Localhost: true}} {
		lock := filepath.Join(t.TempDir(), "lock")
		text, err := json.Marshal(job{s.Environ(), to, lock})
		require.NoError(t, err)
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), jobVariable+"="+string(text))
		out, err := child.CombinedOutput()
		require.EqualError(t, err, "signal: killed", "%s", out)
		sshtest.Run(t, "flock", "-w", "30", lock, "true")
	}
}

func TestCancelReturnsWhileTheScriptRuns(t *testing.T) {
	overAll(t, func(t *testing.T, conn *remote.Conn) {
		running := filepath.Join(t.TempDir(), "running")
		ctx, cancel := context.WithCancelCause(t.Context())
		result := make(chan error)
		go func() {
			_, err := conn.Run(ctx, asUser(`: >"$1"; while [ -e "$1" ]; do sleep 0.1; done`, running))
			result <- err
		}()
		eventually(t, func() bool { return exists(running) })
		cancel(errors.New("another host's failure"))
		require.ErrorIs(t, <-result, context.Canceled)
		require.Equal(t, "usable\n", run(t, conn, asUser("echo usable")))
	})
}

func TestDialFromTheHost(t *testing.T) {
	overAll(t, func(t *testing.T, conn *remote.Conn) {
		api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }))
		defer api.Close()
		client := api.Client()
		client.Transport.(*http.Transport).DialContext = conn.DialContext
		response, err := client.Get(api.URL)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		require.Equal(t, "ok", string(body))

		quiet := httptest.NewServer(nil)
		defer quiet.Close()
		idle, err := conn.DialContext(t.Context(), "tcp", quiet.Listener.Addr().String())
		require.NoError(t, err)
		require.NoError(t, idle.SetDeadline(time.Now()))
		_, err = idle.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.NoError(t, idle.Close())

		_, err = conn.DialContext(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", sshtest.FreePort(t)))
		require.ErrorContains(t, err, "onnection refused")
		require.NotErrorIs(t, err, remote.ErrForwardingDenied)
	})
}

func TestForwardingDenied(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		for _, line := range []string{"AllowTcpForwarding no", "PermitOpen 127.0.0.1:1"} {
			s := sshtest.Start(t, sshtest.Config{Lines: []string{line}})
			_, err := connect(t, s, transport(s, 0)).DialContext(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", s.Port))
			require.ErrorIs(t, err, remote.ErrForwardingDenied)
			require.ErrorContains(t, err, "AllowTcpForwarding")
		}
	})
}

func TestCloseLogsOut(t *testing.T) {
	overSSH(t, func(t *testing.T, transport transportOf) {
		s := sshtest.Start(t, sshtest.Config{})
		d := newDialer(t, s, remote.Options{})
		conn, err := d.Connect(t.Context(), transport(s, 0))
		require.NoError(t, err)
		sshd := strings.TrimSpace(run(t, conn, asUser("echo $PPID")))
		d.Close()
		eventually(t, func() bool { return !exists("/proc/" + sshd) })
		_, err = conn.Run(t.Context(), asUser("true"))
		require.ErrorContains(t, err, "closed")
	})
}

func TestOpenSSHMultiplexing(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	to := s.OpenSSH(0)
	to.OpenSSH.DisableMultiplexing = true
	run(t, connect(t, s, to), asUser("true"))
	require.Equal(t, 2, logged(s, "Accepted publickey"))

	socket := filepath.Join(s.Dir, "master")
	sshtest.Write(t, s.SSHConfig(), "ControlPath "+socket+"\nRequestTTY force\nRemoteCommand false\n")
	sshtest.Background(t, "ssh", "-MN", "-F", os.DevNull, "-S", socket, "-i", s.KeyPath, "-p", strconv.Itoa(s.Port),
		"-o", "IdentityAgent=none", "-o", "UserKnownHostsFile="+s.KnownHosts(), "127.0.0.1")
	eventually(t, func() bool { return exists(socket) })
	conn := connect(t, s, s.OpenSSH(0))
	requireVerbatim(t, conn, true)
	conn.Close()
	require.Equal(t, 3, logged(s, "Accepted publickey"), "the user's master is used")
	require.NoError(t, exec.Command("ssh", "-F", os.DevNull, "-S", socket, "-O", "check", "master").Run(), "and stays")
}
