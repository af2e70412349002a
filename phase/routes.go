package phase

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/remote"
)

// routes are the controllers through which the API can be reached. Any that works will do.
type routes struct {
	mu   sync.Mutex
	list []*route
}

type route struct {
	*machine
	api distro.API
	// tunnel is the latest connection; HTTP/2 keeps only one.
	tunnel net.Conn
}

func (rs *routes) add(m *machine, api distro.API) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.list = append(rs.list, &route{machine: m, api: api})
}

// prefer has the next connection go through this controller, if it is a route. One whose API is broken may still accept connections.
func (rs *routes) prefer(m *machine) (api distro.API, found bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	i := slices.IndexFunc(rs.list, func(r *route) bool { return r.machine == m })
	if i < 0 {
		return api, false
	}
	rs.list[0], rs.list[i] = rs.list[i], rs.list[0]
	return rs.list[0].api, true
}

// drop stops using a controller that is about to leave.
func (rs *routes) drop(m *machine) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.list = slices.DeleteFunc(rs.list, func(r *route) bool {
		if r.machine == m && r.tunnel != nil {
			_ = r.tunnel.Close() // It may have closed by itself.
		}
		return r.machine == m
	})
}

func (rs *routes) all() []*route {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.Clone(rs.list)
}

func (rs *routes) hosts() []*config.Host {
	var hosts []*config.Host
	for _, r := range rs.all() {
		hosts = append(hosts, r.Host.Host)
	}
	return hosts
}

func (rs *routes) dial(ctx context.Context) (net.Conn, error) {
	var failures []error
	for _, r := range rs.all() {
		tunnel, err := r.dial(ctx)
		if err == nil {
			rs.mu.Lock()
			defer rs.mu.Unlock()
			r.tunnel = tunnel
			return tunnel, nil
		}
		failures = append(failures, fmt.Errorf("through %s: %w", r.Name, err))
	}
	return nil, errors.Join(append(failures, errors.New("no controller leads to the API"))...)
}

func (r *route) dial(ctx context.Context) (net.Conn, error) {
	tunnel, err := r.Dial(ctx, r.api.Local)
	if !errors.Is(err, remote.ErrForwardingDenied) {
		return tunnel, err
	}
	direct := net.Dialer{Timeout: remote.DefaultTimeout}
	tunnel, directErr := direct.DialContext(ctx, "tcp", r.api.Direct)
	if directErr != nil {
		return nil, fmt.Errorf("%w, and the API doesn't answer directly (%w): set AllowTcpForwarding local in its sshd_config, open that port, or pass --kubeconfig", err, directErr)
	}
	return tunnel, nil
}
