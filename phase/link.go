package phase

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
)

// link is a connection to a host that is opened when it is needed.
type link struct {
	dialer    *remote.Dialer
	transport config.Transport

	mu   sync.Mutex
	conn *remote.Conn
}

func (l *link) open(ctx context.Context) (conn *remote.Conn, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		l.conn, err = l.dialer.Connect(ctx, l.transport)
	}
	return l.conn, err
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.conn.Close()
		l.conn = nil
	}
}

func (l *link) Run(ctx context.Context, command remote.Command) ([]byte, error) {
	conn, err := l.open(ctx)
	if err != nil {
		return nil, err
	}
	return conn.Run(ctx, command)
}

func (l *link) Hold(ctx context.Context, command remote.Command) (func(), error) {
	conn, err := l.open(ctx)
	if err != nil {
		return nil, err
	}
	return conn.Hold(ctx, command)
}

// dial lets go of a connection that has died, so that the next call logs in again.
func (l *link) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := l.open(ctx)
	if err != nil {
		return nil, err
	}
	tunnel, err := conn.DialContext(ctx, "tcp", address)
	if errors.Is(err, remote.ErrConnectionLost) || errors.Is(err, remote.ErrTimeout) {
		l.close()
	}
	return tunnel, err
}
