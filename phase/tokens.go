package phase

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

// revokeGrace is how long revoking goes on after Ctrl-C.
const revokeGrace = 800 * time.Millisecond

// joinTokens are the tokens of the current phase, in which the hosts that join are all controllers or all workers.
type joinTokens struct {
	mu      sync.Mutex
	latest  *distro.JoinToken
	made    time.Time
	secrets []string
}

// joinToken hands one token to many hosts, and makes a new one before it expires.
func (r *run) joinToken(ctx context.Context, asController bool) (*distro.JoinToken, error) {
	t := &r.tokens
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.latest != nil && time.Since(t.made) < distro.JoinTokenLifetime/3 {
		return t.latest, nil
	}
	failures := []error{errors.New("no controller made a join token")}
	for _, controller := range r.controllers() {
		token, err := r.host(controller).NewJoinToken(ctx, asController)
		if token != nil {
			t.secrets = append(t.secrets, token.Secrets...)
		}
		if err == nil {
			t.latest, t.made = token, time.Now()
			return token, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", controller.Name, err))
	}
	return nil, errors.Join(failures...)
}

// revokeTokens ends each phase, after failures and interruptions too.
func (r *run) revokeTokens(ctx context.Context) {
	secrets := r.tokens.secrets
	if r.tokens.latest, r.tokens.secrets = nil, nil; len(secrets) == 0 {
		return
	}
	revoking, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(revokeGrace, cancel) })()
	if err := r.cluster.API().DeleteSystemSecrets(revoking, secrets); err != nil {
		r.fail(plan.Failure{Err: fmt.Errorf("revoking the join token, which expires within %s: %w", distro.JoinTokenLifetime, err)})
	}
}
