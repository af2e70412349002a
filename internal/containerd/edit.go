package containerd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

const (
	// DefaultHostsDir is where hosts.toml files go, unless the config names another directory.
	DefaultHostsDir = "/etc/containerd/certs.d"
	// PluginDir is where nodectl and network add-ons install CNI plugins.
	PluginDir = "/opt/cni/bin"

	defaultRepository = "registry.k8s.io"
	runcType          = "io.containerd.runc.v2"

	// recordPrefix starts the comment that lists the keys that nodectl set. It is
	// in the config itself, so that it stays true whichever copy of the file is in use.
	recordPrefix = "# Edited by nodectl. Earlier values: "
)

// Wanted is what a config must say. Its zero value only undoes what nodectl set before.
type Wanted struct {
	Registries []config.Registry
	// Repository is where the pause image comes from, or empty to leave that to the config.
	Repository string
	// PauseTag is the tag that a new pause image gets.
	PauseTag string
	// Install is set for a host that is about to get a kubelet.
	Install *Install
}

// Install holds what a new kubelet needs from containerd. These settings stay, whatever the file says later.
type Install struct {
	// SystemdCgroup says that the kubelet's cgroup driver is systemd.
	SystemdCgroup bool
	// PluginDirs are the directories that may stay in the config, because they have the CNI plugins.
	PluginDirs []string
}

// Edited is a config after [Edit].
type Edited struct {
	*Config
	Text string
	// Changed says that Text must replace the old config. Settings are the differences, apart from those of [Install].
	Changed  bool
	Settings []plan.Setting
	// Private says that the config holds credentials.
	Private bool
	// Expected are values that containerd must have once it has read the config and its imports. None is a password.
	Expected []string
}

// entry is one key that nodectl set. Was is empty if the key wasn't there.
type entry struct {
	Key key    `json:"key"`
	Was string `json:"was,omitempty"`
}

// editor changes a config, and records what it replaces.
type editor struct {
	Edited
	record []entry
}

// Edit returns the config with the wanted settings, and with all of its other settings.
// A key that nodectl set and that is no longer wanted gets its earlier value again.
func Edit(text string, wanted Wanted) (Edited, error) {
	before, err := Parse(text)
	if err != nil {
		return Edited{}, err
	}
	old, err := recordOf(text)
	if err != nil {
		return Edited{}, err
	}
	var e editor
	e.Config, _ = Parse(text) // It was just parsed.
	for _, entry := range old {
		if entry.Was == "" {
			e.unset(entry.Key)
		} else {
			e.set(entry.Key, entry.Was)
		}
	}
	if wanted.Install != nil {
		// A config that works as it is stays as it is.
		if e.prepare(*wanted.Install); !reflect.DeepEqual(before.root, e.root) {
			e.Changed = true
			e.addDefaults(wanted.PauseTag)
		}
	}
	if err := e.wantRegistries(wanted.Registries); err != nil {
		return Edited{}, err
	}
	e.wantPause(wanted, before.text(e.pause))
	e.Settings = e.differences(before, slices.Concat(old, e.record))
	e.Changed = len(e.Settings) > 0 || e.Changed && !reflect.DeepEqual(before.root, e.root)
	if e.Text = text; e.Changed {
		err = e.render()
	}
	return e.Edited, err
}

// WasEdited reports whether [Edit] wrote this config.
func WasEdited(text string) bool { return strings.Contains(text, recordPrefix) }

func recordOf(text string) (record []entry, err error) {
	_, rest, found := strings.Cut(text, recordPrefix)
	if !found {
		return nil, nil
	}
	line, _, _ := strings.Cut(rest, "\n")
	if json.Unmarshal([]byte(line), &record) != nil || slices.ContainsFunc(record, func(e entry) bool { return len(e.Key) < 3 }) {
		return nil, fmt.Errorf("the comment that starts with %q is damaged: delete that line", recordPrefix)
	}
	return record, nil
}

func (e *editor) render() error {
	if e.root["version"] == nil && e.images[1] != "cri" {
		e.root["version"] = 2
	}
	record, _ := json.Marshal(append([]entry{}, e.record...)) // It holds only strings.
	body, err := toml.Marshal(e.root)
	e.Text = recordPrefix + string(record) + "\n" + string(body)
	return err
}

// want sets a key, and records its old value if that differs.
func (e *editor) want(k key, value string) {
	if was := e.text(k); was != value {
		e.record = append(e.record, entry{k, was})
		e.set(k, value)
	}
}

func (e *editor) wantRegistries(registries []config.Registry) error {
	if len(registries) == 0 {
		return nil
	}
	if e.HostsDir() == "" {
		e.want(e.hostsDirKey(), DefaultHostsDir)
	}
	e.Expected = append(e.Expected, e.HostsDir())
	for _, registry := range registries {
		if registry.Username == "" {
			continue
		}
		for _, server := range registry.Servers() {
			host, _ := config.SplitServer(server)
			auth := e.images.with("registry", "configs", host, "auth")
			e.want(auth.with("username"), registry.Username)
			e.want(auth.with("password"), registry.Password)
			e.Private, e.Expected = true, append(e.Expected, host)
		}
	}
	return e.CheckRegistries()
}

// wantPause keeps the current image if it is from the right repository, so that an upgrade doesn't change it.
func (e *editor) wantPause(wanted Wanted, current string) {
	if wanted.Repository == "" {
		return
	}
	repository := strings.TrimSuffix(wanted.Repository, "/")
	if repositoryOf(current) != repository {
		current = repository + "/pause:" + wanted.PauseTag
	}
	// containerd's own default is in the default repository.
	if e.text(e.pause) != "" || repository != defaultRepository {
		e.want(e.pause, current)
		e.Expected = append(e.Expected, current)
	}
}

func repositoryOf(image string) string {
	if image == "" {
		return ""
	}
	return path.Dir(image)
}

// differences describes those of the recorded keys whose values have changed.
func (e *editor) differences(before *Config, record []entry) []plan.Setting {
	changed := map[string]plan.Setting{}
	for _, entry := range record {
		k := entry.Key
		setting := plan.Setting{Name: strings.Join(k[2:], "."), Old: before.text(k), New: e.text(k)}
		switch {
		case setting.Old == setting.New:
			continue
		case slices.Equal(k, e.pause):
			setting = plan.Setting{Name: "pause image's repository", Old: repositoryOf(setting.Old), New: repositoryOf(setting.New)}
		case k[len(k)-2] == "auth":
			setting.Name, setting.Secret = "credentials for "+k[len(k)-3], true
		}
		setting.Name = "containerd's " + setting.Name
		changed[setting.Name] = setting
	}
	return slices.SortedFunc(maps.Values(changed), func(a, b plan.Setting) int { return cmp.Compare(a.Name, b.Name) })
}

// prepare corrects what packages ship: the CRI turned off, another cgroup driver than
// the kubelet's, and another directory than the one with the CNI plugins.
func (e *editor) prepare(install Install) {
	if disabled, listed := e.root["disabled_plugins"].([]any); listed {
		e.root["disabled_plugins"] = slices.DeleteFunc(disabled, func(name any) bool {
			return slices.Contains([]any{"cri", "io.containerd.grpc.v1.cri", e.images[1], e.runtime[1]}, name)
		})
	}
	runtimes := e.runtime.with("containerd", "runtimes")
	if cmp.Or(e.text(e.runtime.with("containerd", "default_runtime_name")), "runc") == "runc" && e.text(runtimes.with("runc", "runtime_type")) == "" {
		e.set(runtimes.with("runc", "runtime_type"), runcType)
	}
	for _, name := range e.names(runtimes) {
		if e.text(runtimes.with(name, "runtime_type")) == runcType {
			e.set(runtimes.with(name, "options", "SystemdCgroup"), install.SystemdCgroup)
		}
	}

	hasPlugins := func(dir any) bool {
		text, _ := dir.(string)
		return text == PluginDir || slices.Contains(install.PluginDirs, text)
	}
	one, several := e.runtime.with("cni", "bin_dir"), e.runtime.with("cni", "bin_dirs")
	switch dirs, _ := e.get(several).([]any); {
	case slices.ContainsFunc(dirs, hasPlugins), hasPlugins(e.get(one)):
	case len(dirs) > 0:
		e.set(several, append(dirs, PluginDir))
	default:
		e.set(one, PluginDir)
	}
}

// addDefaults names the pause image that the distribution expects, and a directory for hosts.toml files.
func (e *editor) addDefaults(pauseTag string) {
	if e.text(e.pause) == "" {
		e.set(e.pause, defaultRepository+"/pause:"+pauseTag)
	}
	if e.HostsDir() == "" && e.CheckRegistries() == nil {
		e.set(e.hostsDirKey(), DefaultHostsDir)
	}
}
