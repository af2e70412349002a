//go:build linux

// Package smoke tests the built nodectl against real servers and hosts.
package smoke

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// suite is what the tests of one run share.
var suite struct { //nolint:gochecknoglobals // TestMain has no other way to pass it to the tests.
	binary string
	// network starts the bed when the first test needs hosts.
	network func() (*bed.Bed, error)
	// turns has an entry for each test that runs.
	turns chan struct{}
}

// testsAtOnce keeps two cores busy while one test waits for its cluster. More would starve each other of CPU and disk.
const testsAtOnce = 2

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	dir, err := os.MkdirTemp("", "nodectl-smoke")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Scratch space.
	suite.binary = filepath.Join(dir, "nodectl")
	// GOFLAGS carries -race over, so the binary is checked too.
	if out, err := exec.Command("go", "build", "-o", suite.binary, "../cmd/nodectl").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	if err := flag.Set("test.parallel", "100"); err != nil {
		return err
	}
	suite.turns = make(chan struct{}, testsAtOnce)
	var started *bed.Bed
	suite.network = sync.OnceValues(func() (*bed.Bed, error) {
		started, err = bed.Start(context.Background(), bed.Options{})
		return started, err
	})
	m.Run()
	if started != nil {
		return started.Close()
	}
	return nil
}

// takeTurn waits until fewer than testsAtOnce tests run.
func takeTurn(t *testing.T) {
	t.Parallel()
	queued := time.Now()
	holdTurn(t)
	logStart(t, time.Since(queued))
}

// takeFirstTurn is takeTurn for the longest test, which would make the run longer if it started late.
func takeFirstTurn(t *testing.T) {
	holdTurn(t)
	t.Parallel()
	logStart(t, 0)
}

// runAlone is for a test that times a failover. It ends before any that takes a turn starts.
func runAlone(t *testing.T) { logStart(t, 0) }

func holdTurn(t *testing.T) {
	suite.turns <- struct{}{}
	t.Cleanup(func() { <-suite.turns })
}

// logStart writes the line from which summary.awk shows progress and corrects the test's time.
func logStart(t *testing.T, waited time.Duration) {
	t.Logf("started after waiting %.2fs", waited.Seconds())
}

// user runs nodectl in a directory of their own.
type user struct {
	t       *testing.T
	dir     string
	env     []string
	command func(ctx context.Context, name string, args ...string) *exec.Cmd
}

// result is how a run of nodectl ended.
type result struct {
	code           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("exit %d\n--- stdout\n%s--- stderr\n%s", r.code, r.stdout, r.stderr)
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

// write saves cluster.yaml. Tabs, which Go source is indented with, are dropped.
func (u *user) write(format string, args ...any) {
	u.writeFile("cluster.yaml", fmt.Sprintf(format, args...))
}

func (u *user) writeFile(name, text string) {
	u.t.Helper()
	require.NoError(u.t, os.WriteFile(u.path(name), []byte(strings.ReplaceAll(text, "\t", "")), 0o600))
}

// process is a nodectl that is running.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr output
}

// output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (u *user) start(stdin string, args ...string) *process {
	u.t.Helper()
	p := &process{Cmd: u.command(u.t.Context(), suite.binary, args...), t: u.t}
	// The race detector would otherwise sleep for a second at exit.
	p.Env = append(append(p.Env, "GORACE=atexit_sleep_ms=0"), u.env...)
	p.Dir, p.Stdin, p.Stdout, p.Stderr, p.WaitDelay = u.dir, strings.NewReader(stdin), &p.stdout, &p.stderr, time.Second
	require.NoError(u.t, p.Start())
	return p
}

func (p *process) wait() result {
	p.t.Helper()
	_ = p.Wait() // The exit code is checked instead.
	r := result{p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
	require.NotContains(p.t, r.stderr, "DATA RACE")
	require.NotContains(p.t, r.stderr, "goroutine ")
	return r
}

// await returns once the process has written text to stderr.
func (p *process) await(text string) {
	p.t.Helper()
	for deadline := time.Now().Add(15 * time.Minute); !strings.Contains(p.stderr.String(), text); time.Sleep(5 * time.Millisecond) {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
		if time.Now().After(deadline) || bytes.Contains(stat, []byte(") Z ")) {
			_ = p.Process.Kill() // It may have ended already.
			r := p.wait()
			require.Contains(p.t, r.stderr, text, r)
		}
	}
}

// kill ends the process with SIGKILL. It fails the test if the process had ended by itself, because then nothing was interrupted.
func (p *process) kill() {
	p.t.Helper()
	require.NoError(p.t, p.Process.Kill())
	r := p.wait()
	require.Equal(p.t, syscall.SIGKILL, p.ProcessState.Sys().(syscall.WaitStatus).Signal(), "nodectl ended before it was killed: %s", r)
}

func (u *user) exits(code int, args ...string) result {
	u.t.Helper()
	return u.pipes("", code, args...)
}

func (u *user) pipes(stdin string, code int, args ...string) result {
	u.t.Helper()
	began := time.Now()
	r := u.start(stdin, args...).wait()
	u.t.Logf("nodectl %s (%.1fs): %s", strings.Join(args, " "), time.Since(began).Seconds(), r)
	require.Equal(u.t, code, r.code, "nodectl %v", args)
	return r
}

func (u *user) ok(args ...string) result {
	u.t.Helper()
	return u.exits(0, args...)
}

// fails requires exit 1 with each of the texts in the errors.
func (u *user) fails(args []string, texts ...string) result {
	u.t.Helper()
	r := u.exits(1, args...)
	for _, text := range texts {
		require.Contains(u.t, r.stderr, text)
	}
	return r
}

// settled requires an empty plan.
func (u *user) settled(args ...string) {
	u.t.Helper()
	require.Contains(u.t, u.ok(append([]string{"plan", "--detailed-exitcode"}, args...)...).stdout, "No changes")
}

func words(line string) []string { return strings.Fields(line) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "gave up waiting until %s", what)
	}
}
