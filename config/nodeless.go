package config

import "strings"

// AllowsNodelessControllers reports whether a kubelet of this version belongs to
// a distribution whose controllers can run without a kubelet, and so without a Node.
func AllowsNodelessControllers(kubeletVersion string) bool {
	return strings.Contains(kubeletVersion, "+k0s")
}
