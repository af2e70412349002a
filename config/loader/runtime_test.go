package loader

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func TestRuntimeSettings(t *testing.T) {
	dir := writeTree(t, map[string]string{"images/a.tar": "", "images/a.tar.sha256": "", "b.tar": "", "key.pem": "-----BEGIN PRIVATE KEY-----"})
	load := func(fields string) (*config.Cluster, error) {
		file := "spec: {k0s: {}, defaults: {images: [images], registries: {a.test: {mirrors: [https://m.test/], username: u, password: s3cret}}}, " +
			"hosts: [{role: single, ssh: {address: a}, " + fields + "}]}"
		return Load([]config.Source{{Name: "f", Dir: dir, Data: []byte(file)}}, nil)
	}
	cluster, err := load("images: ['*.tar'], registries: {b.test: {}}, files: [{dst: /a, data: x, restart: agent}]")
	require.NoError(t, err)
	h := cluster.Hosts[0]
	require.Equal(t, []string{dir + "/images/a.tar", dir + "/b.tar"}, h.Images)
	require.Equal(t, []string{"https://m.test", "https://b.test"}, append(h.Registries[0].Servers(), h.Registries[1].Servers()...))
	require.Equal(t, "agent.service", h.Files[0].Restart)

	for fields, message := range map[string]string{
		"registries: {../a: {}}":                                                      "a registry's name",
		"registries: {b.test: {password: s3cret}}":                                    "both a username and a password",
		"registries: {b.test: {mirrors: ['https://u:s3cret@m.test']}}":                "under username and password",
		"registries: {b.test: {mirrors: [https://m.test], username: v, password: x}}": "different credentials",
		"registries: {b.test: {ca: key.pem}}":                                         "private key",
		"registries: {b.test: {ca: b.tar}}":                                           "no PEM certificate",
		"images: [missing.tar]":                                                       "no such file",
		"files: [{dst: /a, data: x, restart: '-a b'}]":                                "unit's name",
	} {
		_, err := load(fields)
		require.ErrorContains(t, err, message)
		require.NotContains(t, err.Error(), "s3cret")
	}
}
