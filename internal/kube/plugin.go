package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/nodectl/nodectl/internal/await"
)

const (
	// pluginTries is how often a credential plugin may fail in a row before it gets a pause.
	pluginTries = 3
	pluginPause = 30 * time.Second
)

// pluginGuard limits how often a credential plugin runs, and how long a request waits for it.
//
// client-go runs the plugin for every request that has no valid credentials and after every 401, and
// ignores the request's context while it does. So the guard wraps that part of client-go on both sides.
type pluginGuard struct {
	// turn is held by the one request that is getting credentials.
	turn     chan struct{}
	renewals flowcontrol.PassiveRateLimiter
	failure  atomic.Pointer[pluginFailure]
}

// pluginFailure is the latest of count failures in a row.
type pluginFailure struct {
	err   error
	at    time.Time
	count int
}

// gotCredentialsKey is the context key of a function that the inner side calls when a request reaches it.
type gotCredentialsKey struct{}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func usesPlugin(config *rest.Config) bool {
	return config.ExecProvider != nil || config.AuthProvider != nil
}

// newHTTPClient returns client-go's HTTP client, with a guard if the credentials come from a plugin.
func newHTTPClient(config *rest.Config) (*http.Client, error) {
	if !usesPlugin(config) {
		return rest.HTTPClientFor(config)
	}
	guard := &pluginGuard{turn: make(chan struct{}, 1), renewals: flowcontrol.NewTokenBucketPassiveRateLimiter(float32(1/pluginPause.Seconds()), pluginTries)}
	config.Wrap(guard.inner)
	transport, err := rest.TransportFor(config)
	return &http.Client{Transport: guard.outer(transport)}, err
}

// outer wraps the transport that runs the plugin. A request fails at once while the plugin is paused, and returns when its context ends.
func (g *pluginGuard) outer(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		if err := g.paused(); err != nil {
			return nil, err
		}
		var inPlugin atomic.Bool
		response, err := await.Call(request.Context(),
			func() (*http.Response, error) { return g.sendInTurn(next, request, &inPlugin) },
			func(late *http.Response) { _ = late.Body.Close() })
		if inPlugin.Load() && errors.Is(request.Context().Err(), context.DeadlineExceeded) {
			return nil, errors.Join(err, g.failed(errors.New("it didn't finish in time"), pluginTries))
		}
		return response, err
	})
}

// sendInTurn lets one request at a time get credentials, so that the others see a failure before they repeat it.
func (g *pluginGuard) sendInTurn(next http.RoundTripper, request *http.Request, inPlugin *atomic.Bool) (*http.Response, error) {
	select {
	case g.turn <- struct{}{}:
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
	endTurn := sync.OnceFunc(func() { <-g.turn })
	defer endTurn()
	if err := g.paused(); err != nil {
		return nil, err
	}
	inPlugin.Store(true)
	response, err := next.RoundTrip(request.WithContext(context.WithValue(request.Context(), gotCredentialsKey{}, func() {
		inPlugin.Store(false)
		g.failure.Store(nil)
		endTurn()
	})))
	if inPlugin.Swap(false) {
		return nil, g.failed(err, 1)
	}
	return response, err
}

// inner wraps the transport that gets a request once it has credentials. After a few 401 replies
// it returns an error in place of the reply, because each one that client-go sees runs the plugin again.
func (g *pluginGuard) inner(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		if gotCredentials, found := request.Context().Value(gotCredentialsKey{}).(func()); found {
			gotCredentials()
		}
		response, err := next.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusUnauthorized || g.renewals.TryAccept() {
			return response, err
		}
		_ = response.Body.Close()
		return nil, apierrors.NewUnauthorized("the server refuses the credentials from the kubeconfig's credential plugin: log in again")
	})
}

// failed records that the plugin failed count more times, and returns the error for the request.
func (g *pluginGuard) failed(cause error, count int) error {
	if last := g.failure.Load(); last != nil {
		count += last.count
	}
	err := apierrors.NewUnauthorized(fmt.Sprintf("the kubeconfig's credential plugin failed: %v", cause))
	g.failure.Store(&pluginFailure{err, time.Now(), count})
	return err
}

// paused returns the plugin's last error if it must not run now.
func (g *pluginGuard) paused() error {
	if last := g.failure.Load(); last != nil && last.count >= pluginTries && time.Since(last.at) < pluginPause {
		return last.err
	}
	return nil
}
