//go:build linux

package bed

import (
	"context"
	"io"
	"net"
	"slices"
	"time"
)

// Balance makes Endpoint lead to the first of controllers that accepts a connection. Until it is called,
// all hosts are tried, which serves as long as the bed holds one cluster.
func (b *Bed) Balance(controllers ...*Host) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.backends = slices.Clone(controllers)
}

// BalanceApart returns another endpoint, for a cluster that runs beside the one that Endpoint leads to.
func (b *Bed) BalanceApart(controllers ...*Host) (endpoint string, err error) {
	return b.serveOnFreePort(func(l net.Listener) { b.balance(l, ":6443", func() []*Host { return controllers }) })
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
