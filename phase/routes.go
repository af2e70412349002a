package phase

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/fleet"
	"github.com/nodectl/nodectl/internal/remote"
)

// routes are the controllers through which the API can be reached. Any that works will do.
type routes struct {
	mu   sync.Mutex
	list []*route
}

type route struct {
	*fleet.Host
	api fleet.API
	// tunnel is the latest connection. HTTP/2 keeps only one.
	tunnel net.Conn
}

// add returns nil for a host that has no admin credentials.
func (rs *routes) add(host *fleet.Host) *route {
	api, found := host.API()
	if !found {
		return nil
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.list = append(rs.list, &route{Host: host, api: api})
	return rs.list[len(rs.list)-1]
}

// prefer makes the next connection go through this controller. One whose API is broken may still accept connections.
func (rs *routes) prefer(preferred *route) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	i := slices.Index(rs.list, preferred)
	rs.list[0], rs.list[i] = rs.list[i], rs.list[0]
}

// putFirst adds a route that was dropped, ahead of the others.
func (rs *routes) putFirst(dropped *route) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.list = slices.Insert(rs.list, 0, dropped)
}

func (rs *routes) drop(host *config.Host) {
	dropped := rs.find(host)
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if dropped != nil && dropped.tunnel != nil {
		_ = dropped.tunnel.Close() // It may have closed by itself.
	}
	rs.list = slices.DeleteFunc(rs.list, func(r *route) bool { return r == dropped })
}

func (rs *routes) find(host *config.Host) *route {
	for _, r := range rs.all() {
		if r.Host.Host == host {
			return r
		}
	}
	return nil
}

func (rs *routes) all() []*route {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.Clone(rs.list)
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
