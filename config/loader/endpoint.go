package loader

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/internal/wording"
)

func checkVirtualIP(_ *decoder, text string) (string, error) {
	address, err := netip.ParseAddr(text)
	if err != nil || !address.IsGlobalUnicast() || address.Zone() != "" {
		return "", fmt.Errorf("expected a free IP address on the controllers' network, such as 192.0.2.100, found %s", wording.Quote(text))
	}
	return address.Unmap().String(), nil
}

// chooseEndpoint fills in the endpoint that follows from the other fields and from the number of controllers.
func (d *decoder) chooseEndpoint(c *config.Cluster, pos config.Position, controllers int) {
	k := c.Kubeadm
	local := k.LocalBalancer != nil && *k.LocalBalancer
	switch {
	case local && k.Endpoint != "" && k.Endpoint != config.LocalEndpoint:
		d.errorf(pos, "localBalancer and endpoint both say how hosts reach the API; keep one")
	case k.VirtualIP != "" && (local || k.Endpoint == config.LocalEndpoint):
		d.errorf(pos, "localBalancer and virtualIP both say how hosts reach the API; keep one")
	case local:
		k.Endpoint = config.LocalEndpoint
	case k.VirtualIP != "":
		k.Endpoint = cmp.Or(k.Endpoint, net.JoinHostPort(k.VirtualIP, bindPort(k.Config)))
	case k.Endpoint == "" && k.LocalBalancer != nil && controllers > 1:
		d.errorf(pos, "with no local balancer, %d controllers need spec.kubeadm.endpoint or virtualIP", controllers)
	case k.Endpoint == "" && controllers > 1:
		k.Endpoint, k.EndpointImplied = config.LocalEndpoint, true
	}
	for _, h := range c.Hosts {
		if slices.Contains(h.DeclaredAddresses(), k.VirtualIP) {
			d.errorf(h.Pos, "host %s has the address in virtualIP, which moves between controllers; give virtualIP a free address", h.Name)
		}
	}
}

// bindPort returns the port on which the first API server listens.
func bindPort(docs []config.Document) string {
	for _, doc := range docs {
		if local, _ := doc["localAPIEndpoint"].(config.Document); local["bindPort"] != nil {
			return fmt.Sprint(local["bindPort"])
		}
	}
	return apiPort
}
