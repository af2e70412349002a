//go:build linux

package bed

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// The gateway and the mirror for IPv6, after [Bed.ServeIPv6].
const (
	Gateway6   = "fd77::1"
	MirrorURL6 = "http://[" + Gateway6 + "]"
)

// ServeIPv6 gives the gateway its IPv6 address, and serves the mirror there until the result is closed.
func (b *Bed) ServeIPv6(ctx context.Context) (io.Closer, error) {
	if err := b.network.run(ctx, "ip address replace "+Gateway6+"/64 dev br0 nodad"); err != nil {
		return nil, err
	}
	server := &http.Server{Handler: b.Mirror, ReadHeaderTimeout: time.Minute}
	return server, b.network.do(func() error {
		l, err := net.Listen("tcp", net.JoinHostPort(Gateway6, "80"))
		if err == nil {
			go func() { _ = server.Serve(l) }() // ends when the server is closed
		}
		return err
	})
}

// Address6 is the address that [Host.AddIPv6] gives the host.
func (h *Host) Address6() string { return fmt.Sprintf("fd77::1:%d", h.number) }

// AddIPv6 gives the host an IPv6 address beside its IPv4 address, until it stops.
func (h *Host) AddIPv6(ctx context.Context) error {
	_, err := h.Exec(ctx, fmt.Sprintf(`ip address add %s/64 nodad dev "$(ip -o address show to %s | cut -d' ' -f2)"`, h.Address6(), h.Address))
	return err
}

// DropIPv4 leaves the host with IPv6 alone, until it stops. Its default route looks as if a router had advertised it.
func (h *Host) DropIPv4(ctx context.Context) error {
	if err := h.AddIPv6(ctx); err != nil {
		return err
	}
	_, err := h.Exec(ctx, fmt.Sprintf(`ip -4 address flush dev eth0
ip route add default via %s dev eth0 proto ra
echo 127.0.0.1 localhost >/etc/hosts
sed -i 's,%s,%s,' /etc/apt/sources.list`, Gateway6, MirrorURL, MirrorURL6))
	return err
}
