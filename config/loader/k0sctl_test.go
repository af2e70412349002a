package loader

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
)

func TestTransportsAsK0sctlWritesThem(t *testing.T) {
	validate := validator(t)
	for fields, want := range map[string]config.Transport{
		"localhost: true":                                 {Localhost: true},
		"localhost: {enabled: true}":                      {Localhost: true},
		"localhost: false, ssh: {address: a}":             {SSH: &config.SSH{Address: "a"}},
		"ssh: {address: a, bastion: null}, openSSH: null": {SSH: &config.SSH{Address: "a"}},
		"ssh: ~, localhost: , openSSH: {address: a}":      {OpenSSH: &config.OpenSSH{Address: "a"}},
		"hostname: a, ssh: null":                          {},
		"ssh: {address: a, port: 0}":                      {SSH: &config.SSH{Address: "a"}},
		"openSSH: {address: ops@a}":                       {OpenSSH: &config.OpenSSH{Address: "a", User: "ops"}},
		"openSSH: {address: 'ops@example.com@[::1]'}":     {OpenSSH: &config.OpenSSH{Address: "::1", User: "ops@example.com"}},
		"ssh: {address: a, options: {stricthostkeychecking: true, IdentityAgent: ''}}": {
			SSH: &config.SSH{Address: "a", Options: map[string]string{"StrictHostKeyChecking": "yes"}},
		},
	} {
		text := inSpec("hosts: [{" + fields + "}]")
		t.Run(fields, func(t *testing.T) {
			require.Equal(t, want, load(t, text).Hosts[0].Transport)
			require.NoError(t, validate(text))
		})
	}
}

func TestNullWinRMIsLeftOut(t *testing.T) {
	require.Equal(t, config.Transport{SSH: &config.SSH{Address: "a"}}, load(t, onSSH("winRM: null, winrm: ")).Hosts[0].Transport)
}

func TestSSHOptionsAreInheritedByName(t *testing.T) {
	c := load(t, `spec:
  defaults: {ssh: {options: {IdentitiesOnly: yes, StrictHostKeyChecking: yes}}, openSSH: {user: default}}
  hosts:
    - ssh: {address: a, options: {identitiesonly: no}, bastion: {address: jump, options: {HostKeyAlias: gate}}}
    - ssh: {address: b}
    - ssh: {address: b, options: {Port: 2222}}
    - openSSH: {address: own@c}
`)
	require.Equal(t, map[string]string{"IdentitiesOnly": "no", "StrictHostKeyChecking": "yes"}, c.Hosts[0].SSH.Options)
	require.Equal(t, map[string]string{"HostKeyAlias": "gate"}, c.Hosts[0].SSH.Bastion.Options)
	require.Equal(t, map[string]string{"IdentitiesOnly": "yes", "StrictHostKeyChecking": "yes"}, c.Hosts[1].SSH.Options)
	require.Equal(t, "b:2222", c.Hosts[2].Name)
	require.Equal(t, "own", c.Hosts[3].OpenSSH.User)
}

func TestModesAsK0sctlWritesThem(t *testing.T) {
	for text, want := range map[string]fs.FileMode{"493": 0o755, "384": 0o600, "755": 0o755, "0640": 0o640, "''": 0o644} {
		file := load(t, onK0s("files: [{data: a, dst: /a, perm: "+text+", dirPerm: ''}]")).Hosts[0].Files[0]
		require.Equal(t, []fs.FileMode{want, 0o755}, []fs.FileMode{file.Perm, file.DirPerm}, text)
	}
}

func TestK0sctlFormsThatAreRefusedSayWhatToWrite(t *testing.T) {
	for _, bad := range []badFile{
		{onK0s("os: {{ os }}"), "render the template first"},
		{onK0s("installFlags: {{ flags }}"), "render the template first"},
		{onK0s("os: $UNSET"), "${UNSET:-} to allow it to be empty"},
		{onK0s("installFlags: '${FLAGS:-[]}'"), `write ["${NAME:-}"]`},
		{onK0s("files: [{data: a, dst: /a, perm: '493'}]"), "expected an octal mode"},
		{inSpec("k0s: , hosts: [{role: controller, ssh: {address: a}, installFlags: [--labels=a=b]}]"), "use role controller+worker"},
		{inSpec("hosts: [{ssh: {address: a, options: {ProxyCommand: nc}}}]"), "use openSSH"},
		{inSpec("hosts: [{ssh: {address: a, options: {StrictHostKeyChecking: yse}}}]"), "StrictHostKeyChecking takes"},
		{inSpec("hosts: [{ssh: {address: a, options: {Port: ssh}}}]"), "Port takes"},
		{inSpec("hosts: [{ssh: {address: a, keyPath: k, options: {IdentityFile: l}}}]"), "keyPath and the option IdentityFile"},
		{inSpec("hosts: [{openSSH: {address: a@b, user: c}}]"), "keep one"},
		{inSpec("hosts: [{openSSH: {address: -l@b}}]"), "leading dash"},
	} {
		t.Run(bad.want, func(t *testing.T) {
			_, err := tryLoad(bad.text)
			require.ErrorContains(t, err, bad.want)
			require.Len(t, err, 1)
		})
	}
}
