//go:build linux

// Package bed runs real servers and hosts for nodectl's tests, demo and benchmarks.
//
// StartAPIServer gives a kube-apiserver on loopback. Start gives a network with no way out, to which
// Add adds hosts that run systemd and sshd; that needs root. See docs/testing.md.
package bed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/cache"
	"github.com/nodectl/nodectl/smoke-test/bed/internal/supply"
	"github.com/nodectl/nodectl/smoke-test/bed/mirror"
)

// The Kubernetes versions that the mirror always has.
const (
	DefaultVersion  = "v1.34.3"
	PreviousVersion = "v1.33.4"
)

// Addresses in the test network.
const (
	Gateway  = "10.77.0.1"
	Endpoint = Gateway + ":6443" // a load balancer in front of the controllers

	MirrorURL     = "http://" + Gateway
	ReleaseURL    = MirrorURL + "/release"         // holds VERSION/bin/linux/ARCH/PROGRAM[.sha256]
	CNIPluginsURL = MirrorURL + "/cni-plugins.tgz" // has a .sha256 too
	PauseImage    = supply.PauseImage
)

const (
	lockFile = "/run/lock/nodectl-bed.lock"
	maxHosts = 250
)

// Options are the settings of Start.
type Options struct {
	// Version is the Kubernetes version on Prepared and K0s hosts; DefaultVersion if empty.
	Version string
}

// Bed is a test network and its hosts.
type Bed struct {
	*Client
	Mirror  *mirror.Mirror
	Version string

	dir              string
	lock             *flock.Flock
	debian, debian13 supply.Debian
	cgroups          *cgroups

	mu       sync.Mutex
	hosts    []*Host
	backends []*Host
	delayed  int
	closers  []func() error
}

// Start makes the test network, with no hosts yet. It waits until no other bed runs on the machine.
// ctx bounds only the start. Hosts die with the calling process, and the next Start removes what they leave.
func Start(ctx context.Context, options Options) (*Bed, error) {
	if err := HostsUnavailable(); err != nil {
		return nil, err
	}
	dir, err := cache.Path("run")
	if err != nil {
		return nil, err
	}
	b := &Bed{Mirror: &mirror.Mirror{}, Version: cmp.Or(options.Version, DefaultVersion), dir: dir}
	if err := b.stock(ctx); err != nil {
		return nil, err
	}
	if b.lock, err = cache.Lock(ctx, lockFile); err != nil {
		return nil, err
	}
	if err := b.start(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Bed) start(ctx context.Context) (err error) {
	if err := b.sweep(); err != nil {
		return fmt.Errorf("remove the last bed's leftovers: %w", err)
	}
	if err := os.Mkdir(b.dir, 0o700); err != nil {
		return err
	}
	if b.cgroups, err = newCgroups(cgroupMount, b.dir); err != nil {
		return err
	}
	network, err := b.newNetwork(ctx, fmt.Sprintf(`
echo 0 >/proc/sys/net/ipv4/ip_forward
ip link add br0 address 02:00:0a:4d:00:01 type bridge
ip address add %s/16 dev br0
ip link set br0 up`, Gateway))
	if err != nil {
		return err
	}
	b.Client = clientIn(b.dir, network)
	if err := b.furnishHome(ctx); err != nil {
		return err
	}
	if err := b.serve(":80", func(l net.Listener) {
		_ = (&http.Server{Handler: b.Mirror, ReadHeaderTimeout: time.Minute}).Serve(l) // ends with l
	}); err != nil {
		return err
	}
	for _, port := range []string{":6443", ":9443"} { // the second is k0s's join API
		if err := b.serve(port, func(l net.Listener) { b.balance(l, port, b.balanced) }); err != nil {
			return err
		}
	}
	return os.Symlink(string(network), filepath.Join(b.dir, networkLink))
}

// serve listens on a port of the gateway until the bed closes.
func (b *Bed) serve(port string, accept func(net.Listener)) error {
	return b.network.do(func() error {
		l, err := net.Listen("tcp", Gateway+port)
		if err == nil {
			b.onClose(l.Close)
			go accept(l)
		}
		return err
	})
}

// Add boots n hosts in parallel and waits until they accept logins. Hosts are named h1, h2 and so on,
// at 10.77.1.1, 10.77.1.2 and so on, in the order in which they are added.
func (b *Bed) Add(ctx context.Context, kind Kind, n int) ([]*Host, error) {
	if !slices.Contains([]Kind{Bare, Debian13, Prepared, K0s}, kind) {
		return nil, fmt.Errorf("no kind of host is called %q: use %s, %s, %s or %s", kind, Bare, Debian13, Prepared, K0s)
	}
	b.mu.Lock()
	first := len(b.hosts)
	if n < 1 || first+n > maxHosts {
		b.mu.Unlock()
		return nil, fmt.Errorf("can't add %d hosts to %d: a bed has 1 to %d", n, first, maxHosts)
	}
	for i := range n {
		b.hosts = append(b.hosts, newHost(b, kind, first+i+1))
	}
	added := slices.Clone(b.hosts[first:])
	b.mu.Unlock()
	return added, Each(added, func(h *Host) error { return h.Reimage(ctx) })
}

// Hosts returns every host that was added, stopped ones too.
func (b *Bed) Hosts() []*Host {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.hosts)
}

// Each calls do for all hosts in parallel, and joins the errors.
func Each(hosts []*Host, do func(*Host) error) error {
	errs := make([]error, len(hosts))
	var wg sync.WaitGroup
	for i, h := range hosts {
		wg.Go(func() { errs[i] = do(h) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// Close removes the hosts and the network, and lets the next bed start.
func (b *Bed) Close() error {
	if !b.lock.Locked() {
		return nil
	}
	err := Each(b.Hosts(), (*Host).Stop)
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer())
	}
	return errors.Join(err, b.sweep(), b.lock.Close())
}

func (b *Bed) onClose(closer func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closers = append(b.closers, closer)
}

// sweep removes what a bed's processes leave behind. Namespaces and mounts end with the processes.
func (b *Bed) sweep() error {
	if err := undoCgroups(b.dir); err != nil {
		return err
	}
	return os.RemoveAll(b.dir)
}
