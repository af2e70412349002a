package redact

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func testRedactor() Redactor {
	return New(&config.Cluster{
		Substituted: map[string]bool{`s3"cr&t!`: true, "first line\nsecond line": true, "7": true, "": true},
		Hosts:       []*config.Host{{Environment: map[string]string{"LICENCE": "from-environment"}}},
	})
}

func TestSecretsAreHidden(t *testing.T) {
	for text, secret := range map[string]string{
		"a\n-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----\nb": "MIIEow",
		"a\n-----BEGIN PRIVATE KEY-----\nMIIEow":                                       "MIIEow",
		"12:00 MIIEow\n12:00 -----END EC PRIVATE KEY-----":                             "MIIEow",
		"joining with abcdef.0123456789abcdef now":                                     "0123456789abcdef",
		"got eyJhbGciOiJSUzI1.eyJzdWIiOiJ4In0.c2lnbmVk":                                "c2lnbmVk",
		"k0s worker H4sIAAAAAAAC/2xVXY+jOhZ8z6/IH+h7":                                  "jOhZ8z6",
		"proxy http://me:p@ss@proxy.example.com":                                       "ss@",
		"Authorization: Bearer opaque-value":                                           "opaque",
		"client-key-data: c29tZQ==":                                                    "c29tZQ",
		"--certificate-key 0a1b2c":                                                     "0a1b2c",
		`{"password":"two words"}`:                                                     "words",
		`msg="{\"password\":\"inner\"}"`:                                               "inner",
		"      authPass: vrrp":                                                         "vrrp",
		"env:\n- name: ANYTHING\n  value: private":                                     "private",
		`raw s3"cr&t!`:           "cr&t",
		`quoted s3\"cr&t!`:       "cr&t",
		"escaped s3%22cr%26t%21": "cr%26t",
		base64.StdEncoding.EncodeToString([]byte(`s3"cr&t!`)): "czMi",
		"  second line":            "second",
		"port 7 is open":           "7",
		"licence from-environment": "from-environment",
	} {
		require.Contains(t, text, secret)
		require.NotContains(t, testRedactor().Text(text), secret)
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	const text = "12:07:17 --token-file=/etc/k0s/join --tls-private-key-file=/pki/a.key https://192.0.2.17:6443/readyz\nauthorization:\n  mode: Webhook\n"
	require.Equal(t, text, testRedactor().Text(text))
}

func TestJSONStaysValid(t *testing.T) {
	clean := testRedactor().JSON(`{"count": 7, "message": "password: x\"y s3\"cr\u0026t!"}`)
	require.True(t, json.Valid([]byte(clean)), clean)
	require.NotContains(t, clean, "s3")
}
