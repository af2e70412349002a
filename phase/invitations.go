package phase

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nodectl/nodectl/internal/distro"
)

// revokeGrace is how long revoking goes on after Ctrl-C.
const revokeGrace = 800 * time.Millisecond

// invitations hands one join secret to many hosts, and a new one before it expires.
type invitations struct {
	run          *Run
	asController bool

	mu      sync.Mutex
	latest  *distro.JoinToken
	made    time.Time
	secrets []string
}

func (i *invitations) current(ctx context.Context) (*distro.JoinToken, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.latest != nil && time.Since(i.made) < distro.JoinTokenLifetime/3 {
		return i.latest, nil
	}
	failures := []error{errors.New("no controller made a join token")}
	for _, controller := range i.run.members() {
		invitation, err := i.run.fleet.Host(controller).NewJoinToken(ctx, i.asController)
		i.secrets = append(i.secrets, invitation.Secrets...)
		if err == nil {
			i.latest, i.made = invitation, time.Now()
			return invitation, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", controller.Name, err))
	}
	return nil, errors.Join(failures...)
}

// revoke runs after failures and interruptions too.
func (i *invitations) revoke(ctx context.Context) {
	if len(i.secrets) == 0 {
		return
	}
	revoking, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(revokeGrace, cancel) })()
	if err := i.run.API.DeleteSystemSecrets(revoking, i.secrets); err != nil {
		i.run.fail("", fmt.Errorf("revoking the join token, which expires within %s: %w", distro.JoinTokenLifetime, err))
	}
}
