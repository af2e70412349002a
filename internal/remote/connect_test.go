//go:build linux

package remote_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

// eachRoute runs a test with a host that drops packets until open is called, directly and behind a bastion.
func eachRoute(t *testing.T, test func(t *testing.T, s *sshtest.Server, deaf config.Transport, open func())) {
	t.Parallel()
	for _, route := range []string{"direct", "bastion"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			s := sshtest.Start(t, sshtest.Config{})
			relay, open := sshtest.NewDeafRelay(t, s.Port)
			deaf := at(s.SSH(0), "127.0.0.1", relay.Port)
			if route == "bastion" {
				deaf.SSH.Bastion = s.SSH(2).SSH
			}
			test(t, s, deaf, open)
		})
	}
}

func TestAHostThatDropsPacketsCostsAThirdOfTheTimeout(t *testing.T) {
	eachRoute(t, func(t *testing.T, s *sshtest.Server, deaf config.Transport, _ func()) {
		err := logIn(t, newDialer(t, s, remote.Options{Timeout: 2 * shortTimeout}), deaf)
		require.ErrorIs(t, err, remote.ErrTimeout)
		require.ErrorContains(t, err, "within 2s")
	})
}

func TestAHostGetsMoreTimeWhileOthersLogIn(t *testing.T) {
	eachRoute(t, func(t *testing.T, s *sshtest.Server, deaf config.Transport, open func()) {
		d, result := newDialer(t, s, remote.Options{Timeout: 3 * shortTimeout}), make(chan error, 1)
		go func() { result <- logIn(t, d, deaf) }()
		time.AfterFunc(shortTimeout+100*time.Millisecond, open)
		for len(result) == 0 {
			require.NoError(t, logIn(t, d, s.SSH(1)))
			time.Sleep(200 * time.Millisecond)
		}
		require.NoError(t, <-result)
	})
}

func TestASlowHostGetsTheWholeTimeout(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t, sshtest.Config{})
	d, began := newDialer(t, s, remote.Options{Timeout: 3 * shortTimeout}), time.Now()
	conn, err := d.Connect(t.Context(), at(s.SSH(0), "127.0.0.1", sshtest.NewRelay(t, s.Port, time.Second).Port))
	require.NoError(t, err)
	conn.Close()
	require.Greater(t, time.Since(began), shortTimeout)
}

func TestAHurriedLoginTellsOfALateAnswer(t *testing.T) {
	eachRoute(t, func(t *testing.T, s *sshtest.Server, deaf config.Transport, open func()) {
		d, answered := newDialer(t, s, remote.Options{}), make(chan struct{})
		require.NoError(t, logIn(t, d, s.SSH(1)))
		d.Hurry(func() { close(answered) })
		late, isLate := errors.AsType[*remote.LateError](logIn(t, d, deaf))
		require.True(t, isLate)
		require.True(t, late.Pending())
		open()
		require.NoError(t, late.Wait(t.Context()))
		<-answered
		require.NoError(t, logIn(t, d, deaf))
	})
}
