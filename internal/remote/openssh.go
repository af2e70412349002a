package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k0sproject/rig"
	"github.com/k0sproject/rig/exec"

	"github.com/nodectl/nodectl/config"
)

const (
	// sshFailed is ssh's exit status for its own failures.
	sshFailed = 255
	// masterIdle is how many seconds a control master keeps running after nodectl is killed.
	masterIdle = "60"
)

// openSSH is the transport that uses the system's ssh. rig runs the commands. The control master is started here,
// because rig's takes over the terminal and can't be cancelled.
type openSSH struct {
	host config.OpenSSH
	// options has lower-case keys, because ssh would use only the first of two spellings.
	options rig.OpenSSHOptions
	// controlDir holds the socket of a master that Close has to stop.
	controlDir string
}

func (d *Dialer) startOpenSSH(ctx context.Context, host config.OpenSSH) (*openSSH, error) {
	if strings.HasPrefix(host.Address, "-") || strings.HasPrefix(host.User, "-") {
		return nil, errors.New("an openSSH address or user cannot start with a dash")
	}
	host.Address = strings.Trim(host.Address, "[]")
	if host.KeyPath != "" {
		// ssh would only warn, and try other keys.
		if _, err := os.Stat(host.KeyPath); err != nil && !strings.HasPrefix(host.KeyPath, "~") {
			return nil, fmt.Errorf("read the SSH key: %w", err)
		}
	}
	o := &openSSH{host: host, options: d.openSSHOptions(host)}
	_, err := d.retryDrops(ctx, func() (struct{}, error) {
		// ssh's own timeout expires first and gives a better message. This one is for a proxy that hangs.
		ctx, cancel := withTimeout(ctx, d.timeout+time.Second)
		defer cancel()
		return struct{}{}, o.login(ctx)
	})
	if err != nil {
		o.Close()
		return nil, fmt.Errorf("ssh %s: %w", host.Address, err)
	}
	return o, nil
}

func (d *Dialer) openSSHOptions(host config.OpenSSH) rig.OpenSSHOptions {
	options := rig.OpenSSHOptions{
		"connecttimeout":      math.Ceil(d.timeout.Seconds()),
		"serveraliveinterval": math.Ceil(d.timeout.Seconds() / 4),
		"serveralivecountmax": 3,
	}
	if file := d.env["SSH_KNOWN_HOSTS"]; file != "" {
		options["userknownhostsfile"] = `"` + strings.ReplaceAll(file, "%", "%%") + `"`
	}
	for key, value := range host.Options {
		options[strings.ToLower(key)] = value
	}
	maps.Copy(options, rig.OpenSSHOptions{
		"batchmode": true, "requesttty": false, "remotecommand": "none", "permitlocalcommand": false,
		"clearallforwardings": true, "controlmaster": false, "loglevel": "ERROR",
	})
	return options
}

// command returns an ssh command with the host's settings. flags override them.
func (o *openSSH) command(ctx context.Context, flags ...string) *osexec.Cmd {
	args := slices.Concat(flags, o.options.ToArgs())
	for _, flag := range [][]string{{"-i", o.host.KeyPath}, {"-F", o.host.ConfigPath}, {"-l", o.host.User}} {
		if flag[1] != "" {
			args = append(args, flag...)
		}
	}
	if o.host.Port != 0 {
		args = append(args, "-p", strconv.Itoa(o.host.Port))
	}
	return osexec.CommandContext(ctx, "ssh", append(args, "--", o.host.Address)...)
}

// effective returns the settings as ssh sees them.
func (o *openSSH) effective(ctx context.Context) (map[string]string, error) {
	var out strings.Builder
	cmd := o.command(ctx, "-G")
	cmd.Stdout = &out
	if err := runSSH(ctx, cmd); err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for line := range strings.Lines(out.String()) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		settings[key] = value
	}
	return settings, nil
}

func (o *openSSH) login(ctx context.Context) error {
	if o.controlDir == "" {
		settings, err := o.effective(ctx)
		if err != nil {
			return err
		}
		// "no" would accept a changed key, and "ask" needs a terminal.
		if strict := settings["stricthostkeychecking"]; strict != "true" && strict != "yes" {
			o.options["stricthostkeychecking"] = "accept-new"
		}
		if o.host.DisableMultiplexing || runtime.GOOS == "windows" {
			o.options["controlpath"] = "none"
			cmd := o.command(ctx, "-v")
			cmd.Args = append(cmd.Args, "exit")
			return runSSH(ctx, cmd)
		}
		// Use the user's own control master if there is one. A login that needs a second factor works only that
		// way.
		if settings["controlpath"] != "" && o.command(ctx, "-O", "check").Run() == nil {
			return nil
		}
		if o.controlDir, err = makeControlDir(); err != nil {
			return err
		}
		o.options["controlpath"] = filepath.Join(o.controlDir, "s")
	}
	// Without -v, a persistent master discards the messages of its jump host or proxy.
	return runSSH(ctx, o.command(ctx, "-v", "-f", "-N", "-o", "ControlMaster=yes", "-o", "ControlPersist="+masterIdle))
}

// makeControlDir creates the directory for a control socket. It prefers /tmp, because $TMPDIR may be too long for
// a socket's path.
func makeControlDir() (string, error) {
	if dir, err := os.MkdirTemp("/tmp", "nodectl-"); err == nil {
		return dir, nil
	}
	return os.MkdirTemp("", "nodectl-")
}

func (o *openSSH) Close() {
	if o.controlDir == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// Read no config, so that no Match exec runs again.
	_ = osexec.CommandContext(ctx, "ssh", "-F", os.DevNull, "-S", filepath.Join(o.controlDir, "s"), "-O", "exit", "master").Run()
	_ = os.RemoveAll(o.controlDir)
}

func (o *openSSH) ExecStreams(cmd string, stdin io.ReadCloser, stdout, stderr io.Writer, opts ...exec.Option) (exec.Waiter, error) {
	runner := &rig.OpenSSH{
		Address: o.host.Address, KeyPath: &o.host.KeyPath, ConfigPath: &o.host.ConfigPath, Options: o.options,
		DisableMultiplexing: true, // Turn off rig's own master; the options name ours.
	}
	if o.host.User != "" {
		runner.User = &o.host.User
	}
	if o.host.Port != 0 {
		runner.Port = &o.host.Port
	}
	p, err := startProcess(stdin, func(pipe *os.File) (exec.Waiter, error) {
		return runner.ExecStreams(cmd, pipe, stdout, stderr, opts...)
	})
	return sshProcess{p}, err
}

type sshProcess struct{ process }

func (p sshProcess) Wait() error {
	err := p.process.Wait()
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Code == sshFailed {
		return ErrConnectionLost
	}
	return err
}
