package host

import (
	"slices"
	"strings"
)

// dropVirtualIPs takes the cluster's virtual IPs out of the host's addresses, because the host has them only for now.
// keepalived adds them with no subnet. The same address with one is the host's own.
func (r Report) dropVirtualIPs() {
	for address := range strings.FieldsSeq(r["virtual-ips"]) {
		r["addresses"] = strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(r["addresses"])), func(line string) bool {
			return strings.Contains(line, " "+address+"/32 ") || strings.Contains(line, " "+address+"/128 ")
		}), "")
	}
}
