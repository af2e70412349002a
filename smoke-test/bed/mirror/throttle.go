//go:build linux

package mirror

import (
	"context"
	"net"
	"net/http"
	"slices"

	"golang.org/x/time/rate"
)

// burst is the most bytes that a throttled client gets at once.
const burst = 256 << 10

// Throttle limits each client address to a speed, which all its downloads share. Zero removes the limit.
func (m *Mirror) Throttle(bitsPerSecond int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.speed, m.links = rate.Limit(bitsPerSecond)/8, map[string]*rate.Limiter{}
}

// throttled returns a writer that keeps to the speed of the request's client.
func (m *Mirror) throttled(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.speed == 0 {
		return w
	}
	client, _, _ := net.SplitHostPort(r.RemoteAddr) // The server sets it.
	if m.links[client] == nil {
		m.links[client] = rate.NewLimiter(m.speed, burst)
	}
	return slowWriter{w, r.Context(), m.links[client]}
}

type slowWriter struct {
	http.ResponseWriter
	ctx  context.Context
	link *rate.Limiter
}

func (w slowWriter) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, burst) {
		if err := w.link.WaitN(w.ctx, len(chunk)); err != nil {
			return written, err
		}
		n, err := w.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
