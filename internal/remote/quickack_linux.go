package remote

import (
	"net"

	"golang.org/x/sys/unix"
)

// ackNow sends the TCP ACK that the kernel would delay. Until a session starts, sshd holds back a small packet
// while the previous one is unacknowledged, which would stall a login for 40 ms each time.
func ackNow(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
}
