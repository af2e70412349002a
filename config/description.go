package config

// Description is a running cluster in the terms of a cluster file.
//
// The values of its documents, flags and environments are spelt as in a file: a dollar sign is doubled, and a secret is a variable.
type Description struct {
	// Name is the name that the cluster has given itself, if any.
	Name    string
	Kubeadm *Kubeadm
	K0s     *K0s
	// OmittedConfig is a k0s config that holds secrets. A file can't have a part of it, and works without it.
	OmittedConfig Document

	Hosts     []*HostDescription
	Variables []Variable
	// Notes say what was left out, and why.
	Notes []string
}

// HostDescription is one host of a [Description]. Its Rules and Groups are empty.
type HostDescription struct {
	Host
	// Values are the keys of its Node, and Install those in its kubelet's flags.
	Values, Install map[Key]string
	Notes           []string
}

// Variable stands for a secret in a [Description].
type Variable struct {
	Name string
	// Source names the setting that has the secret.
	Source string
	// Value is the secret, which no file or message may hold.
	Value string
}
