//go:build linux

package bed

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// Balance makes Endpoint lead to the first of controllers that accepts a connection. Until it is called,
// all hosts are tried, which serves as long as the bed holds one cluster.
func (b *Bed) Balance(controllers ...*Host) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.backends = slices.Clone(controllers)
}

// Balancer is an endpoint for one of several clusters. It leads to the first of its hosts that accepts a connection.
type Balancer struct {
	Address string

	mu    sync.Mutex
	hosts []*Host
}

// NewBalancer starts a balancer with no hosts, which runs until the bed closes.
func (b *Bed) NewBalancer() (balancer *Balancer, err error) {
	balancer = &Balancer{}
	balancer.Address, err = b.serveOnFreePort(func(l net.Listener) { b.balance(l, ":6443", balancer.backends) })
	return balancer, err
}

// Add puts hosts behind the balancer.
func (b *Balancer) Add(hosts ...*Host) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hosts = append(b.hosts, hosts...)
}

func (b *Balancer) backends() []*Host {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.hosts
}

// serveOnFreePort listens on the gateway until the bed closes, and returns the address.
func (b *Bed) serveOnFreePort(accept func(net.Listener)) (address string, err error) {
	listening := make(chan string, 1)
	if err := b.serve(":0", func(l net.Listener) {
		listening <- l.Addr().String()
		accept(l)
	}); err != nil {
		return "", err
	}
	return <-listening, nil
}

// balanced returns the hosts that Endpoint leads to.
func (b *Bed) balanced() []*Host {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.backends == nil {
		return b.hosts
	}
	return b.backends
}

func (b *Bed) balance(l net.Listener, port string, backends func() []*Host) {
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = client.Close() }()
			if server := b.dialBackend(backends(), port); server != nil {
				go copyAndClose(server, client)
				copyAndClose(client, server)
			}
		}()
	}
}

func (b *Bed) dialBackend(backends []*Host, port string) net.Conn {
	for _, h := range backends {
		if h.init.Load() == nil {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		conn, err := b.DialContext(ctx, "tcp", h.Address+port)
		cancel()
		if err == nil {
			return conn
		}
	}
	return nil
}

func copyAndClose(to, from net.Conn) {
	_, _ = io.Copy(to, from) // the peers see any failure as a closed connection
	_ = to.Close()
}
