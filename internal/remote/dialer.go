// Package remote runs scripts and opens TCP connections on hosts, over the
// built-in SSH client, the system's ssh, or on this machine.
package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/k0sproject/rig"
	"github.com/sirupsen/logrus"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/memo"
)

// DefaultTimeout applies where Options.Timeout is zero.
const DefaultTimeout = 30 * time.Second

// Silence rig, which logs to stdout by default. Its logger is a global.
func init() { rig.SetLogger(silentLog()) }

func silentLog() *logrus.Logger {
	return &logrus.Logger{Out: io.Discard, Level: logrus.PanicLevel}
}

// Options configure a [Dialer].
type Options struct {
	// Log receives warnings and debug lines, but never the content of a command.
	Log logrus.FieldLogger
	// Environ supplies HOME, SSH_AUTH_SOCK and SSH_KNOWN_HOSTS. Child
	// processes inherit this process's environment instead.
	Environ config.Environ
	// Passphrase is called once for each encrypted key that is needed, one key at a time. It is nil if there is no
	// terminal.
	Passphrase func(keyPath string) ([]byte, error)
	// Timeout limits connecting and waiting for a silent host. It does not limit a running script.
	Timeout time.Duration
}

// Dialer connects to hosts and holds what their connections share.
type Dialer struct {
	log     logrus.FieldLogger
	env     config.Environ
	timeout time.Duration

	// life is cancelled by Close, which ends every connection.
	life context.Context
	end  context.CancelFunc

	sshConfig  func() (*sshConfig, error)
	keys       keyring
	knownHosts memo.Map[*knownHosts]
	bastions   memo.Map[*client]
	warnings   memo.Map[struct{}]
	// logins counts successful logins, which show that an overloaded sshd is making progress.
	logins atomic.Int64
	// reached has the IDs of the targets that have accepted a connection.
	reached sync.Map
	// answeredLate holds the function that was given to Hurry.
	answeredLate atomic.Value

	// starting is read-locked while an ssh process logs in, so that Close can wait for its clean-up.
	starting sync.RWMutex

	mu    sync.Mutex
	conns map[*Conn]struct{}
}

// NewDialer returns a Dialer. It reads nothing until the first Connect.
func NewDialer(opts Options) *Dialer {
	d := &Dialer{
		log:     opts.Log,
		env:     opts.Environ,
		timeout: cmp.Or(opts.Timeout, DefaultTimeout),
		conns:   map[*Conn]struct{}{},
	}
	if d.log == nil {
		d.log = silentLog()
	}
	d.life, d.end = context.WithCancel(context.Background())
	d.sshConfig = sync.OnceValues(func() (*sshConfig, error) { return loadSSHConfig(d.env.Home(), systemSSHConfig) })
	d.keys = keyring{life: d.life, timeout: d.timeout, passphrase: opts.Passphrase}
	return d
}

// Connect logs in to a host. It is safe for concurrent use.
func (d *Dialer) Connect(ctx context.Context, to config.Transport) (*Conn, error) {
	ctx, cancel := within(ctx, d.life)
	defer cancel()
	return await.Call(ctx, func() (*Conn, error) {
		t, err := d.open(ctx, to)
		if err != nil {
			return nil, err
		}
		return d.adopt(t), nil
	}, (*Conn).Close)
}

func (d *Dialer) open(ctx context.Context, to config.Transport) (transport, error) {
	switch {
	case to.SSH != nil:
		target, err := d.resolve(*to.SSH, "root", nil, 0)
		if err != nil {
			return nil, err
		}
		return d.dial(ctx, target)
	case to.OpenSSH != nil:
		d.starting.RLock()
		defer d.starting.RUnlock()
		return d.startOpenSSH(ctx, *to.OpenSSH)
	case to.Localhost:
		return &localhost{}, nil
	}
	return nil, errors.New("the host has no transport: give it ssh, openSSH or localhost")
}

// adopt wraps t in a Conn, and registers that so that Close can close it.
func (d *Dialer) adopt(t transport) *Conn {
	c := &Conn{transport: t, timeout: d.timeout, sessions: make(chan struct{}, maxSessions)}
	life, end := context.WithCancel(d.life)
	c.life = life
	c.close = sync.OnceFunc(func() {
		end()
		t.Close()
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.conns, c)
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.conns[c] = struct{}{}
	return c
}

// Close ends the connections that are still open, and releases bastions,
// agents and control sockets.
func (d *Dialer) Close() {
	d.end()
	d.starting.Lock()
	defer d.starting.Unlock()
	var closing sync.WaitGroup
	d.mu.Lock()
	for c := range d.conns {
		closing.Go(c.Close)
	}
	d.mu.Unlock()
	closing.Wait()
}

// warnOnce logs a warning once, however many hosts cause it.
func (d *Dialer) warnOnce(message string) {
	_, _ = d.warnings.Get(message, func() (struct{}, error) {
		d.log.Warn(message)
		return struct{}{}, nil
	})
}

// retryDrops retries a login that sshd dropped. It stops when no login to any host has succeeded for one timeout.
func (d *Dialer) retryDrops[T any](ctx context.Context, login func() (T, error)) (T, error) {
	seen, since := d.logins.Load(), time.Now()
	value, err := retry(ctx, login, func(err error) bool {
		if now := d.logins.Load(); now != seen {
			seen, since = now, time.Now()
		}
		return errors.Is(err, errDropped) && time.Since(since) < d.timeout
	})
	if err == nil {
		d.logins.Add(1)
	}
	return value, err
}
