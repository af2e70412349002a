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

// Host is one entry of spec.hosts. Its settings include what it inherits; its
// Rules don't, see [Cluster.RulesFor].
type Host struct {
	Pos Position
	// Name identifies the host in output and is unique in the file: the
	// hostname if given, else the address, with the port where that is needed.
	Name string

	Transport
	Role     Role
	Hostname string
	Groups   []*Group
	Rules    OwnRules

	// InstallFlags has one word a flag, --name=value or --name, without the
	// labels and taints: those are in Rules, under Install. Flags that repeat a field
	// of the host, such as --data-dir or --enable-worker, are moved to that field.
	InstallFlags []string
	NoTaints     bool
	Reset        bool

	PrivateAddress   string
	PrivateInterface string
	OS               string
	Environment      map[string]string
	Files            []File
	Hooks            Hooks

	UploadBinary   bool
	UseExistingK0s bool
	K0sBinaryPath  string
	K0sInstallPath string
	K0sDownloadURL string
	K0sSHA256      string
	DataDir        string
	KubeletRootDir string
}

// Transport is the way to a host. At most one field is set.
type Transport struct {
	SSH       *SSH
	OpenSSH   *OpenSSH
	Localhost bool
}

// Reachable reports whether there is a transport at all.
func (t Transport) Reachable() bool { return t.SSH != nil || t.OpenSSH != nil || t.Localhost }

// Address is the address as the file gives it, or empty where there is none.
func (t Transport) Address() string {
	switch {
	case t.SSH != nil:
		return t.SSH.Address
	case t.OpenSSH != nil:
		return t.OpenSSH.Address
	}
	return ""
}

// SSH is the built-in client's settings. Zero values are left for ssh_config to fill.
type SSH struct {
	Address string
	User    string
	Port    int
	KeyPath string
	// HostKey is a public key or a SHA256 fingerprint.
	HostKey string
	Bastion *SSH
	// Options override ssh_config. The names are those of [SSHOptions], spelled the same way.
	Options map[string]string
}

// SSHOptions returns the ssh_config options that the built-in client supports.
func SSHOptions() []string {
	return []string{
		"CertificateFile", "GlobalKnownHostsFile", "HashKnownHosts", "HostKeyAlias", "HostName", "IdentitiesOnly",
		"IdentityAgent", "IdentityFile", "Port", "ProxyJump", "StrictHostKeyChecking", "User", "UserKnownHostsFile",
	}
}

// OpenSSH is the settings for the system's ssh. Zero values are left to it.
type OpenSSH struct {
	Address    string
	User       string
	Port       int
	KeyPath    string
	ConfigPath string
	// Options are ssh's -o options, with true and false as yes and no.
	Options             map[string]string
	DisableMultiplexing bool
}

// File is one file to keep on a host, with globs and directories expanded.
// Its content is Data, unless Src is set.
type File struct {
	Pos Position
	// Src is an absolute local path, or an http(s) URL that may hold tokens.
	Src  string
	Data string
	// SHA256 is the expected digest of a URL's content, or empty.
	SHA256 string
	// Dst is the path on the host. A relative one starts at the login user's home.
	Dst     string
	Perm    fs.FileMode
	DirPerm fs.FileMode
	User    string
	Group   string
}

// Hooks are commands that run on the host as the login user.
type Hooks struct {
	Connect Hook
	Apply   Hook
	Install Hook
	Upgrade Hook
	Reset   Hook
}

// Hook is the commands around one action.
type Hook struct {
	Before []string
	After  []string
}
