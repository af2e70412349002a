//go:build linux

package sshtest

import (
	"context"
	"net"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Relay is a slow or faulty network in front of a port, on 127.0.0.1.
type Relay struct {
	Port int

	listener net.Listener
	delay    time.Duration
	life     context.Context
	cut      context.CancelFunc
	frozen   atomic.Bool
	accepted atomic.Int64
}

// NewRelay relays to port until the test ends, and adds roundTrip to every exchange.
func NewRelay(t testing.TB, port int, roundTrip time.Duration) *Relay {
	t.Helper()
	r := listen(t, roundTrip)
	go r.serve(port)
	return r
}

// NewDeafRelay drops every packet that would open a connection, until open is called. Then it relays to port.
func NewDeafRelay(t testing.TB, port int) (r *Relay, open func()) {
	t.Helper()
	r = listen(t, 0)
	socket, err := r.listener.(*net.TCPListener).SyscallConn()
	require.NoError(t, err)
	// The kernel drops those packets while a listener's queue is full. This one holds one connection.
	require.NoError(t, socket.Control(func(fd uintptr) { require.NoError(t, syscall.Listen(int(fd), 0)) }))
	filler, err := net.Dial("tcp", r.listener.Addr().String())
	require.NoError(t, err)
	require.NoError(t, filler.Close())
	return r, func() { go r.serve(port) }
}

func listen(t testing.TB, roundTrip time.Duration) *Relay {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	r := &Relay{Port: l.Addr().(*net.TCPAddr).Port, listener: l, delay: roundTrip / 2}
	r.life, r.cut = context.WithCancel(t.Context())
	return r
}

func (r *Relay) serve(port int) {
	for {
		near, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.accepted.Add(1)
		far, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			_ = near.Close()
			continue
		}
		go r.carry(near, far)
		go r.carry(far, near)
	}
}

// Close refuses new connections.
func (r *Relay) Close() { _ = r.listener.Close() }

// Freeze drops all traffic from now on and closes nothing, as a pulled cable does.
func (r *Relay) Freeze() { r.frozen.Store(true) }

// Cut closes every connection.
func (r *Relay) Cut() { r.cut() }

// Accepted returns the number of connections so far.
func (r *Relay) Accepted() int { return int(r.accepted.Load()) }

func (r *Relay) carry(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	context.AfterFunc(r.life, func() { _ = to.Close() })
	inFlight := make(chan packet, 256)
	go func() {
		defer close(inFlight)
		for {
			data := make([]byte, 32<<10)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			inFlight <- packet{data[:n], time.Now().Add(r.delay)}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		if !r.frozen.Load() {
			_, _ = to.Write(p.data)
		}
	}
	if !r.frozen.Load() {
		_ = to.Close()
	}
}
