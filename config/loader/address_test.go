package loader_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
)

func TestPrivateAddressTakesOneOfEachFamily(t *testing.T) {
	with := func(value string) (*config.Cluster, error) {
		file := "spec: {k0s: {}, hosts: [{role: single, ssh: {address: a}, privateAddress: " + value + "}]}"
		return loader.Load([]config.Source{{Name: "f", Data: []byte(file)}}, nil)
	}
	for value, want := range map[string][]string{
		`192.0.2.1`:                  {"192.0.2.1"},
		`["", "2001:db8::1"]`:        {"2001:db8::1"},
		`["2001:db8::1", 192.0.2.1]`: {"2001:db8::1", "192.0.2.1"},
	} {
		cluster, err := with(value)
		require.NoError(t, err)
		require.Equal(t, want, cluster.Hosts[0].PrivateAddresses())
	}
	for value, want := range map[string]string{
		`[192.0.2.1, 192.0.2.2]`:                "at most one IPv4 and one IPv6 address",
		`[192.0.2.1, "2001:db8::1", 192.0.2.2]`: "at most one IPv4 and one IPv6 address",
		`[192.0.2.1/24]`:                        "expected an IP address",
	} {
		_, err := with(value)
		require.ErrorContains(t, err, want)
	}
}
