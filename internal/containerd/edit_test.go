package containerd

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	version2 = "version = 2\nroot = '/data'\n[plugins.'io.containerd.grpc.v1.cri']\nsandbox_image = 'old.test/pause:1'\n"
	version3 = "version = 3\nroot = '/data'\n[plugins.'io.containerd.cri.v1.images'.pinned_images]\nsandbox = 'old.test/pause:1'\n"
)

func private() config.Registry {
	return config.Registry{Name: "docker.io", Mirrors: []string{"https://b.test:5000", "https://a.test/v2/hub"}, Username: "ci", Password: `it's "secret"`}
}

func edit(t *testing.T, text string, wanted Wanted) Edited {
	t.Helper()
	edited, err := Edit(text, wanted)
	require.NoError(t, err)
	again, err := Edit(edited.Text, wanted)
	require.NoError(t, err)
	require.False(t, again.Changed, edited.Text)
	edited.Config, err = Parse(edited.Text)
	require.NoError(t, err)
	return edited
}

func TestDroppedSettingsGetTheirOldValues(t *testing.T) {
	for text, section := range map[string]string{version2: "io.containerd.grpc.v1.cri", version3: "io.containerd.cri.v1.images"} {
		require.False(t, edit(t, text, Wanted{Repository: "old.test", PauseTag: "2"}).Changed)

		edited := edit(t, text, Wanted{Registries: []config.Registry{private()}, Repository: "new.test/k8s", PauseTag: "2"})
		require.True(t, edited.Private)
		require.Equal(t, "/data", edited.text(key{"root"}))
		require.Equal(t, "new.test/k8s/pause:2", edited.text(edited.pause))
		configs := key{"plugins", section, "registry", "configs"}
		require.Equal(t, []string{"a.test", "b.test:5000"}, edited.names(configs), "the registry itself gets no credentials")
		require.Equal(t, private().Password, edited.text(configs.with("a.test", "auth", "password")))
		for _, setting := range edited.Settings {
			require.True(t, setting.Secret || setting.New == DefaultHostsDir || setting.New == "new.test/k8s", setting.Name)
		}

		moved := edit(t, edited.Text, Wanted{Registries: []config.Registry{private()}, Repository: "third.test", PauseTag: "2"})
		require.Equal(t, []plan.Setting{{Name: "containerd's pause image's repository", Old: "new.test/k8s", New: "third.test"}}, moved.Settings)

		original, err := Parse(text)
		require.NoError(t, err)
		require.Equal(t, original.root, edit(t, moved.Text, Wanted{}).root)
	}
}

func TestInstallCorrectsWhatPackagesShip(t *testing.T) {
	const cni = "version = %d\n[plugins.'%s'.cni]\n%s\n"
	wanted := Wanted{Install: &Install{SystemdCgroup: true, PluginDirs: []string{"/mine"}}, PauseTag: "3"}
	for text, dirs := range map[string]string{
		"":                           PluginDir,
		`disabled_plugins = ["cri"]`: PluginDir,
		fmt.Sprintf(cni, 2, "io.containerd.grpc.v1.cri", "bin_dir = '/usr/lib/cni'"):       PluginDir,
		fmt.Sprintf(cni, 2, "io.containerd.grpc.v1.cri", "bin_dir = '/mine'"):              "/mine",
		fmt.Sprintf(cni, 3, "io.containerd.cri.v1.runtime", "bin_dirs = ['/usr/lib/cni']"): "[/usr/lib/cni /opt/cni/bin]",
	} {
		c := edit(t, text, wanted)
		require.Contains(t, fmt.Sprint(c.get(c.runtime.with("cni"))), ":"+dirs, text)
		require.Equal(t, table{"runtime_type": runcType, "options": table{"SystemdCgroup": true}}, c.get(c.runtime.with("containerd", "runtimes", "runc")))
		require.Equal(t, "registry.k8s.io/pause:3", c.text(c.pause))
		require.Empty(t, c.root["disabled_plugins"])
		require.NotNil(t, c.root["version"])
		require.False(t, edit(t, c.Text, Wanted{}).Changed, "a member keeps what the install set")
	}

	const works = "version = 2 # mine\n[plugins.'io.containerd.grpc.v1.cri']\ncni.bin_dir = '/opt/cni/bin'\n" +
		"containerd.runtimes.runc = {runtime_type = 'io.containerd.runc.v2', options = {SystemdCgroup = true}}\n"
	require.Equal(t, works, edit(t, works, wanted).Text)
}

func TestConfigsThatCannotBeEdited(t *testing.T) {
	for text, message := range map[string]string{
		version2 + "password = hunter2":                    "line 5",
		version2 + "registry.mirrors.a.endpoint = ['b']":   "registry.mirrors",
		version2 + "registry.configs.a.tls.ca_file = '/a'": "tls",
		recordPrefix + `[{"key": []}]` + "\n" + version2:   "damaged",
	} {
		_, err := Edit(text, Wanted{Registries: []config.Registry{private()}})
		require.ErrorContains(t, err, message)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestRegistryFiles(t *testing.T) {
	files := RegistryFiles("/d", private(), true)
	require.Equal(t, []config.File{{Dst: "/d/docker.io/hosts.toml", Perm: 0o600, Data: ownHeader + `
[host."https://b.test:5000"]
capabilities = ["pull", "resolve"]
header.Authorization = "Basic Y2k6aXQncyAic2VjcmV0Ig=="

[host."https://a.test/v2/hub"]
capabilities = ["pull", "resolve"]
header.Authorization = "Basic Y2k6aXQncyAic2VjcmV0Ig=="
override_path = true
`}}, files)
	require.NotContains(t, RegistryFiles("/d", private(), false)[0].Data, "Basic")
	for _, version := range []int{2, 3} {
		dropIn, err := Parse(DropIn(version))
		require.NoError(t, err)
		require.Equal(t, DefaultHostsDir, dropIn.HostsDir())
	}
}
