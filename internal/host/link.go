package host

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
)

// Link is a connection to a host. Each call opens it if it is closed or has died.
type Link interface {
	Open(ctx context.Context) error
	Run(ctx context.Context, command remote.Command) ([]byte, error)
	Hold(ctx context.Context, command remote.Command) (*remote.Held, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	Close()
}

// NewLink returns a link over a host's transport. It doesn't connect yet.
func NewLink(dialer *remote.Dialer, transport config.Transport) Link {
	return &link{dialer: dialer, transport: transport}
}

type link struct {
	dialer    *remote.Dialer
	transport config.Transport

	mu   sync.Mutex
	conn *remote.Conn
}

func (l *link) Open(ctx context.Context) error {
	_, err := l.open(ctx)
	return err
}

func (l *link) Run(ctx context.Context, command remote.Command) ([]byte, error) {
	return l.call(ctx, remote.ErrNoSession, func(conn *remote.Conn) ([]byte, error) { return conn.Run(ctx, command) })
}

func (l *link) Hold(ctx context.Context, command remote.Command) (*remote.Held, error) {
	return l.call(ctx, remote.ErrConnectionLost, func(conn *remote.Conn) (*remote.Held, error) { return conn.Hold(ctx, command) })
}

func (l *link) Dial(ctx context.Context, address string) (net.Conn, error) {
	return l.call(ctx, remote.ErrConnectionLost, func(conn *remote.Conn) (net.Conn, error) { return conn.DialContext(ctx, "tcp", address) })
}

func (l *link) Close() {
	l.mu.Lock()
	conn := l.conn
	l.mu.Unlock()
	if conn != nil {
		l.drop(conn)
	}
}

// call uses the connection, and drops it if it has died.
// If the connection was lost and the error matches repeatable, it logs in again and tries once more.
func (l *link) call[T any](ctx context.Context, repeatable error, use func(*remote.Conn) (T, error)) (result T, err error) {
	for range 2 {
		var conn *remote.Conn
		if conn, err = l.open(ctx); err != nil {
			break
		}
		result, err = use(conn)
		lost := errors.Is(err, remote.ErrConnectionLost)
		if lost || errors.Is(err, remote.ErrTimeout) {
			l.drop(conn)
		}
		if !lost || !errors.Is(err, repeatable) {
			break
		}
	}
	return result, err
}

func (l *link) open(ctx context.Context) (conn *remote.Conn, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		l.conn, err = l.dialer.Connect(ctx, l.transport)
	}
	return l.conn, err
}

// drop closes a connection. Another caller may already have replaced it.
func (l *link) drop(conn *remote.Conn) {
	conn.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == conn {
		l.conn = nil
	}
}
