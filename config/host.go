package config

import "io/fs"

// Role is what a host does in the cluster. It may be empty where nothing is installed.
type Role string

// The roles, as k0sctl spells them.
const (
	Controller       Role = "controller"
	ControllerWorker Role = "controller+worker"
	Worker           Role = "worker"
	Single           Role = "single"
)

// IsController reports whether the role runs a control plane.
func (r Role) IsController() bool { return r == Controller || r == ControllerWorker || r == Single }

// Host is one entry of spec.hosts. Its settings include what it inherits, except for Rules: see
// [Cluster.RulesFor].
type Host struct {
	Pos Position
	// Name identifies the host in output and is unique in the file. It is the hostname if the file gives one, or
	// else the address, with the port if that is needed.
	Name string

	Transport
	Role     Role
	Hostname string
	Groups   []*Group
	Rules    OwnRules

	// InstallFlags has one item for each flag: --name=value or --name. Labels and taints are moved to Rules, under
	// Install. Flags that repeat a field of the host, such as --data-dir or --enable-worker, are moved to that
	// field.
	InstallFlags []string
	NoTaints     bool
	Reset        bool
	// Maintenance keeps the host's Node drained and cordoned, and lets the host be off.
	Maintenance bool

	// SecondPrivateAddress is of the other family than PrivateAddress, in a dual-stack cluster.
	PrivateAddress, SecondPrivateAddress string

	PrivateInterface string
	OS               string
	Environment      map[string]string
	Files            []File
	Hooks            Hooks

	Registries []Registry
	// Images are the absolute local paths of image archives.
	Images []string `id:"source"`

	UploadBinary   bool
	UseExistingK0s bool
	K0sBinaryPath  string `id:"source"`
	K0sInstallPath string
	K0sDownloadURL string
	K0sSHA256      string
	DataDir        string
	KubeletRootDir string
}

// Transport says how to connect to a host. At most one field is set.
type Transport struct {
	SSH       *SSH
	OpenSSH   *OpenSSH
	Localhost bool
}

// Reachable reports whether the file gives a transport. It says nothing about whether the host answers.
func (t Transport) Reachable() bool { return t.SSH != nil || t.OpenSSH != nil || t.Localhost }

// Address returns the address as the file gives it, or "" if there is none.
func (t Transport) Address() string {
	switch {
	case t.SSH != nil:
		return t.SSH.Address
	case t.OpenSSH != nil:
		return t.OpenSSH.Address
	}
	return ""
}

// SSH holds the settings of the built-in client. Fields that are zero are taken from ssh_config.
type SSH struct {
	Address string
	User    string
	Port    int
	KeyPath string `id:"-"`
	// HostKey is a public key or a SHA256 fingerprint.
	HostKey string
	Bastion *SSH
	// Options override ssh_config. The names are those of [SSHOptions], spelled the same way.
	Options map[string]string `id:"-"`
}

// SSHOptions returns the ssh_config options that the built-in client supports.
func SSHOptions() []string {
	return []string{
		"CertificateFile", "GlobalKnownHostsFile", "HashKnownHosts", "HostKeyAlias", "HostName", "IdentitiesOnly",
		"IdentityAgent", "IdentityFile", "Port", "ProxyJump", "StrictHostKeyChecking", "User", "UserKnownHostsFile",
	}
}

// OpenSSH holds the settings for the system's ssh. For fields that are zero, ssh uses its own configuration.
type OpenSSH struct {
	Address    string
	User       string
	Port       int
	KeyPath    string `id:"-"`
	ConfigPath string `id:"-"`
	// Options are ssh's -o options, with true and false as yes and no.
	Options             map[string]string `id:"-"`
	DisableMultiplexing bool
}

// File is one file to keep on a host, with globs and directories expanded.
// Its content is Data, unless Src is set.
type File struct {
	Pos Position
	// Src is an absolute local path, or an http(s) URL that may hold tokens.
	Src  string `id:"source"`
	Data string
	// SHA256 is the expected digest of a URL's content, or empty.
	SHA256 string
	// Dst is the path on the host. A relative one starts at the login user's home.
	Dst string
	// Perm is the mode. If KeepsMode is set, the entry gave none, and Perm is only for a new file.
	Perm      fs.FileMode
	KeepsMode bool
	DirPerm   fs.FileMode
	User      string
	Group     string
	// Restart names a systemd unit to restart when the file changes, or is empty.
	Restart string
}

// Hooks are commands that run on the host as the login user.
type Hooks struct {
	Connect Hook
	Apply   Hook
	Install Hook
	Upgrade Hook
	Reset   Hook
	Backup  Hook
}

// Hook holds the commands that run before and after one action.
type Hook struct {
	Before []string
	After  []string
}
