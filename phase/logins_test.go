package phase

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

type unseen struct{}

func (unseen) Begin(string, int)      {}
func (unseen) Working(string)         {}
func (unseen) Waiting(string, string) {}
func (unseen) Finished(string, error) {}
func (unseen) End()                   {}

// tryLogins returns the routes that are tried, in order. answer stands for the network.
func tryLogins(t *testing.T, login config.SSH, machines []*machine, answer func(config.SSH) error) (tried []string) {
	dialer := remote.NewDialer(remote.Options{Environ: config.Environ{"HOME": t.TempDir()}})
	defer dialer.Close()
	var mu sync.Mutex
	b := batch{Progress: unseen{}, Log: &logrus.Logger{Out: io.Discard}, window: 30}
	logIn(t.Context(), b, machines, waysLike(dialer, login, &machine{name: "first", internal: "192.0.2.1"}), func(m *machine) (*plan.Facts, error) {
		mu.Lock()
		defer mu.Unlock()
		tried = append(tried, describeRoute(m.entry.Transport))
		return &plan.Facts{}, answer(*m.entry.SSH)
	})
	return tried
}

func worker(name string) *machine {
	return &machine{entry: &config.HostDescription{}, name: name, internal: "inside-" + name, external: "outside-" + name}
}

func TestLoginsStartWithTheKindOfAddressThatWasGiven(t *testing.T) {
	refused := func(config.SSH) error { return errors.New("refused") }
	for address, want := range map[string][]string{
		"192.0.2.1":    {"inside-w", "outside-w", "w", "inside-w through 192.0.2.1"},
		"198.51.100.1": {"outside-w", "inside-w", "w", "inside-w through 198.51.100.1"},
		"first":        {"w", "inside-w", "outside-w", "inside-w through first"},
	} {
		m := worker("w")
		require.Equal(t, want, tryLogins(t, config.SSH{Address: address}, []*machine{m}, refused))
		require.False(t, m.entry.Reachable())
		require.Len(t, m.failures, len(want))
	}
	m := worker("w")
	m.external = ""
	require.Equal(t, []string{"inside-w port 2222", "w port 2222", "inside-w port 22", "w port 22", "inside-w port 2222 through 192.0.2.1", "inside-w port 22 through 192.0.2.1"},
		tryLogins(t, config.SSH{Address: "192.0.2.1", Port: 2222}, []*machine{m}, refused))
}

func TestARefusedHostKeyIsNotBypassed(t *testing.T) {
	require.Len(t, tryLogins(t, config.SSH{Address: "first"}, []*machine{worker("w")}, func(config.SSH) error { return remote.ErrHostKey }), 1)
}

func TestThousandsOfSilentAddressesAreNotAllTried(t *testing.T) {
	machines := make([]*machine, 5000)
	for i := range machines {
		machines[i] = worker(fmt.Sprint(i))
	}
	tried := tryLogins(t, config.SSH{Address: "198.51.100.1"}, machines, func(host config.SSH) error {
		if host.Bastion == nil {
			return remote.ErrTimeout
		}
		return nil
	})
	require.LessOrEqual(t, len(tried), len(machines)+3*(maxSilent+30))
	for _, m := range machines {
		require.Equal(t, m.internal+" through 198.51.100.1", describeRoute(m.entry.Transport))
	}
}
