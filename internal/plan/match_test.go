package plan_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestASilentHostIsFoundByAnyOfItsAddresses(t *testing.T) {
	a := node("a")
	a.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "2001:db8::a"}}
	index := plan.NewIndex([]*corev1.Node{a})
	at := func(address string) config.Transport { return config.Transport{SSH: &config.SSH{Address: address}} }
	for name, host := range map[string]config.Host{
		"ssh, in full":           {Transport: at("2001:0db8:0:0:0:0:0:000a")},
		"private, in upper case": {Transport: at("b"), PrivateAddress: "2001:DB8::A"},
		"the second family":      {Transport: at("b"), PrivateAddress: "192.0.2.1", SecondPrivateAddress: "2001:db8::a"},
	} {
		found, err := index.Find(&host, nil)
		require.NoError(t, err, name)
		require.Same(t, a, found, name)
	}
	_, err := index.Find(&config.Host{Transport: at("2001:db8::b")}, nil)
	require.ErrorIs(t, err, plan.ErrNoNode)
}
