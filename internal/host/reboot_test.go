package host_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/remote"
)

// rebootingLink answers with the old boot ID, then lets logins hang as a host that is off does, and then answers with a new ID.
type rebootingLink struct {
	host.Link
	down, up time.Time
}

func (l rebootingLink) Run(ctx context.Context, _ remote.Command) ([]byte, error) {
	switch now := time.Now(); {
	case now.Before(l.down):
		return []byte("old\n"), nil
	case now.After(l.up):
		return []byte("new\n"), nil
	}
	select {
	case <-ctx.Done():
	case <-time.After(remote.DefaultTimeout):
	}
	return nil, remote.ErrTimeout
}

func (rebootingLink) Close() {}

func TestABootIsNoticedWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := rebootingLink{down: time.Now().Add(5 * time.Second), up: time.Now().Add(47 * time.Second)}
		newLink := func() host.Link { return link }
		early, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		_, err := host.AwaitBoot(early, newLink, "old")
		require.ErrorContains(t, err, "it still has its old boot ID")

		id, err := host.AwaitBoot(t.Context(), newLink, "old")
		require.NoError(t, err)
		require.Equal(t, "new", id)
		require.Less(t, time.Since(link.up), time.Second)
	})
}
