//go:build linux

package bed

import (
	"context"
	"fmt"
)

// NATAddress is the same on every host, and leads nowhere.
const NATAddress = "10.0.3.15"

// AddNAT makes the host look like a guest of a desktop hypervisor, until it stops. Its first address is [NATAddress],
// on an interface that has the default route. Its own address moves to a later one, lan0. Its name no longer resolves.
func (h *Host) AddNAT(ctx context.Context) error {
	_, err := h.Exec(ctx, fmt.Sprintf(`ip -batch - <<END
link add nat0 type veth peer name nat1
link add lan0 type bridge
address flush dev eth0
link set eth0 master lan0
address add %s/24 dev nat0
address add %s/16 dev lan0
link set nat1 up
link set nat0 up
link set lan0 up
route add default via 10.0.3.2
END
echo 127.0.0.1 localhost >/etc/hosts`, NATAddress, h.Address))
	return err
}
