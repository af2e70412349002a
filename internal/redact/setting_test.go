package redact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func TestIsSecret(t *testing.T) {
	r := New(&config.Cluster{})
	for setting := range strings.FieldsSeq(`extraArgs.oidc-client-secret=x --bootstrap-token=x --flag=abcdef.0123456789abcdef kine.dataSource=x
		vrrpInstances.authPass=1234 charts.values=a:1 repositories.password=x --encryption-key=x staticPodURLHeader.X-Team=x --debug=H4sIAAAAAAAAAAAAAAAAAAAA
		url=https://u:p@example.com url=u:p@example.com:3128 url=https://example.com/?sig=1 --args=a=1,token=x`) {
		name, value, _ := strings.Cut(setting, "=")
		require.True(t, r.IsSecret(name, value), setting)
	}
	for setting := range strings.FieldsSeq(`extraArgs.anonymous-auth=false extraArgs.token-auth-file=/etc/tokens.csv --tls-private-key-file=/k extraArgs.audit-log-maxsize=100
		oidc-issuer-url=https://example.com/a image=r.example/a:1@sha256:00 authorization.mode=Webhook --eviction-hard=memory.available<1Gi`) {
		name, value, _ := strings.Cut(setting, "=")
		require.False(t, r.IsSecret(name, value), setting)
	}
	require.True(t, r.IsSecretVariable("ANY", "1"))
	require.True(t, r.IsSecretVariable("https_proxy", "http://u:p@example.com"))
	require.False(t, r.IsSecretVariable("https_proxy", "http://example.com:3128"))
}
