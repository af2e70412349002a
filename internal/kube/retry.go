package kube

import (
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
	// outage is how long the server may fail before the run gives up on it. A restart fits well inside.
	outage = 45 * time.Second
	// serverErrorTries bounds the retries of a request that a server answers, but with an error.
	serverErrorTries = 8
)

// patience is shared by all requests, so that a server that is gone costs one wait and not one a Node.
type patience struct {
	reached atomic.Bool
	// failingSince is in Unix nanoseconds, and zero while all is well.
	failingSince atomic.Int64
}

func (p *patience) succeeded() {
	p.reached.Store(true)
	p.failingSince.Store(0)
}

func (p *patience) exhausted() bool {
	p.failingSince.CompareAndSwap(0, time.Now().UnixNano())
	since := p.failingSince.Load()
	return since != 0 && time.Since(time.Unix(0, since)) > outage
}

// do sends a request, again where the fault may pass.
func (c *Client) do(ctx context.Context, request func(context.Context) error) error {
	backoff, start := await.Quick(), time.Now()
	for try := 1; ; try++ {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := request(attempt)
		cancel()
		if err == nil {
			c.patience.succeeded()
			return nil
		}
		if ctx.Err() != nil || !c.mayPass(err, try) || c.patience.exhausted() || time.Since(start) > outage {
			return err
		}
		if err := backoff.Pause(ctx); err != nil {
			return err
		}
	}
}

func (c *Client) mayPass(err error, try int) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		// A server that never answered is more likely mistyped than restarting.
		var untrusted *tls.CertificateVerificationError
		return c.patience.reached.Load() && !errors.As(err, &untrusted)
	}
	switch code := status.Status().Code; code {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return true
	case http.StatusForbidden:
		// A server that has just started refuses all until it has read its roles.
		return c.patience.failingSince.Load() != 0 && try < 2*serverErrorTries
	default:
		return code >= http.StatusInternalServerError && try < serverErrorTries
	}
}
