//go:build linux

package remote_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/internal/remote"
	"github.com/nodectl/nodectl/internal/remote/sshtest"
)

func BenchmarkConnectAndRun(b *testing.B) {
	s := sshtest.Start(b, sshtest.Config{})
	script := asUser(strings.Repeat(": a line of a script of a few kilobytes\n", 100))
	for _, roundTrip := range []time.Duration{0, 30 * time.Millisecond} {
		port := s.Port
		if roundTrip > 0 {
			port = sshtest.NewRelay(b, s.Port, roundTrip).Port
		}
		for name, transport := range map[string]transportOf{"ssh": (*sshtest.Server).SSH, "openSSH": (*sshtest.Server).OpenSSH} {
			b.Run(fmt.Sprint(name, "/", roundTrip), func(b *testing.B) {
				d := newDialer(b, s, remote.Options{})
				for b.Loop() {
					conn, err := d.Connect(b.Context(), at(transport(s, 0), "127.0.0.1", port))
					require.NoError(b, err)
					run(b, conn, script)
					conn.Close()
				}
			})
		}
	}
}

// BenchmarkFleet runs a script on 500 hosts that share a stock sshd, with 5,000 hosts on record.
func BenchmarkFleet(b *testing.B) {
	s := sshtest.Start(b, sshtest.Config{})
	key := publicKey(b, s.HostKeys[0])
	for form, write := range map[string]func(string) string{"plain": knownhosts.Normalize, "hashed": knownhosts.HashHostname} {
		var known strings.Builder
		for n := range 5000 {
			fmt.Fprintln(&known, write(knownName(sshtest.Address(n), s.Port)), key)
		}
		sshtest.Write(b, s.KnownHosts(), known.String())
		b.Run(form, func(b *testing.B) {
			for b.Loop() {
				d := newDialer(b, s, remote.Options{})
				var hosts errgroup.Group
				hosts.SetLimit(50)
				for n := range 500 {
					hosts.Go(func() error {
						conn, err := d.Connect(b.Context(), s.SSH(n))
						if err != nil {
							return err
						}
						defer conn.Close()
						_, err = conn.Run(b.Context(), asUser("true"))
						return err
					})
				}
				require.NoError(b, hosts.Wait())
			}
		})
	}
}
