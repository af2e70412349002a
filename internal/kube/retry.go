package kube

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodectl/nodectl/internal/await"
)

const (
	requestTimeout = time.Minute
	// outageTimeout is how long the server may fail before the run gives up on it. A restart takes much less.
	outageTimeout = 45 * time.Second
	// serverErrorTries limits the tries of a request that the server answers with an error.
	serverErrorTries = 8
)

// serverHealth tracks how long the server has been failing.
// All requests share it, so that a server that is down costs one timeout in all, not one for each Node.
type serverHealth struct {
	// reached is true once any request has succeeded.
	reached atomic.Bool
	// failingSince is in Unix nanoseconds. It is zero while requests succeed.
	failingSince atomic.Int64
}

func (h *serverHealth) succeeded() {
	h.reached.Store(true)
	h.failingSince.Store(0)
}

// failed records a failure, and reports whether the outage has lasted too long.
func (h *serverHealth) failed() (timedOut bool) {
	h.failingSince.CompareAndSwap(0, time.Now().UnixNano())
	since := h.failingSince.Load()
	return since != 0 && time.Since(time.Unix(0, since)) > outageTimeout
}

// do sends a request, and retries it if the error may be temporary.
func (c *Client) do(ctx context.Context, request func(context.Context) error) error {
	backoff, start := await.Quick(), time.Now()
	for try := 1; ; try++ {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := request(attempt)
		cancel()
		switch {
		case err == nil:
			c.health.succeeded()
			return nil
		case ctx.Err() != nil:
			return err
		case apierrors.IsUnauthorized(err):
			// A credential plugin may have renewed the credentials by now, so one more try can work.
			if try > 1 || !usesPlugin(c.config) || !c.health.reached.Load() {
				return cmp.Or(errors.Unwrap(err), err) // Without its URL, the error is the same for every Node.
			}
		case !c.temporary(err, try) || c.health.failed() || time.Since(start) > outageTimeout:
			return err
		}
		if err := backoff.Pause(ctx); err != nil {
			return err
		}
	}
}

// temporary reports whether another try may succeed.
func (c *Client) temporary(err error, try int) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		// If the server has never answered, a wrong address is more likely than a restart.
		var untrusted *tls.CertificateVerificationError
		return c.health.reached.Load() && !errors.As(err, &untrusted)
	}
	switch code := status.Status().Code; code {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return true
	case http.StatusForbidden:
		// A server that has just started refuses every request until it has read its roles.
		return c.health.failingSince.Load() != 0 && try < 2*serverErrorTries
	default:
		return code >= http.StatusInternalServerError && try < serverErrorTries
	}
}
