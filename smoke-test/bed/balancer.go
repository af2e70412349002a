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

func (b *Bed) balance(l net.Listener, port string) {
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = client.Close() }()
			if server := b.dialBackend(port); server != nil {
				go copyAndClose(server, client)
				copyAndClose(client, server)
			}
		}()
	}
}

func (b *Bed) dialBackend(port string) net.Conn {
	b.mu.Lock()
	backends := b.backends
	if backends == nil {
		backends = b.hosts
	}
	b.mu.Unlock()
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
