package loader

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config/internal/wording"
)

// ipAddress returns the shape of an IP address.
func ipAddress() shape[string] {
	return checked(func(_ *decoder, text string) (string, error) {
		if ip, err := netip.ParseAddr(text); err != nil || ip.Zone() != "" {
			return "", fmt.Errorf("expected an IP address, found %s", wording.Quote(text))
		}
		return text, nil
	})
}

// addressPair returns the shape of one IP address, or of a list with one of each family. Missing addresses are empty.
func addressPair() shape[[2]string] {
	one := ipAddress()
	several := list(one)
	return shape[[2]string]{anyOf(one.schema, several.schema), func(d *decoder, n *yaml.Node) (pair [2]string) {
		if n.Kind != yaml.SequenceNode {
			return [2]string{one.decode(d, n)}
		}
		addresses := slices.DeleteFunc(several.decode(d, n), func(text string) bool { return text == "" })
		if len(addresses) > 2 || len(addresses) == 2 && strings.Contains(addresses[0], ":") == strings.Contains(addresses[1], ":") {
			d.errorf(d.pos(n), "expected at most one IPv4 and one IPv6 address")
		}
		copy(pair[:], addresses)
		return pair
	}}
}
