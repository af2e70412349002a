package loader

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func withTwoControllers(fields string) (*config.Cluster, error) {
	file := "spec: {kubeadm: {version: v1.34.3, " + fields + "}, defaults: {role: controller}, hosts: [{ssh: {address: 192.0.2.1}}, {ssh: {address: b}, privateAddress: [192.0.2.2, '2001:DB8:0::2']}]}"
	return Load([]config.Source{{Data: []byte(file)}}, nil)
}

func TestTheEndpointFollowsFromItsFields(t *testing.T) {
	for fields, want := range map[string]string{
		"":                         config.LocalEndpoint,
		"localBalancer: true":      config.LocalEndpoint,
		"virtualIP: 192.0.2.9":     "192.0.2.9:6443",
		"virtualIP: 2001:DB8:0::9": "[2001:db8::9]:6443",
		"virtualIP: 192.0.2.9, endpoint: api.example.com":                                               "api.example.com:6443",
		"virtualIP: 192.0.2.9, config: [{kind: InitConfiguration, localAPIEndpoint: {bindPort: 8443}}]": "192.0.2.9:8443",
	} {
		c, err := withTwoControllers(fields)
		require.NoError(t, err, fields)
		require.Equal(t, want, c.Endpoint())
		require.Equal(t, fields == "", c.Kubeadm.EndpointImplied)
	}
	for fields, want := range map[string]string{
		"localBalancer: true, endpoint: a":          "keep one",
		"localBalancer: true, virtualIP: 192.0.2.9": "keep one",
		"virtualIP: 192.0.2.9/24":                   "expected a free IP address",
		"virtualIP: 127.0.0.1":                      "expected a free IP address",
		"virtualIP: 192.0.2.1":                      "host 192.0.2.1 has the address in virtualIP",
		"virtualIP: 2001:db8::2":                    "host b has the address in virtualIP",
	} {
		_, err := withTwoControllers(fields)
		require.ErrorContains(t, err, want, fields)
	}
}
