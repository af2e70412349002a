package config

// LocalEndpoint is where each host's own balancer listens. A cluster that has this endpoint uses those balancers.
const LocalEndpoint = "127.0.0.1:7446"

// Endpoint returns the host:port at which the file's hosts reach the API, or "" if the cluster keeps the one that it has.
func (c *Cluster) Endpoint() string {
	if c.Kubeadm == nil {
		return ""
	}
	return c.Kubeadm.Endpoint
}

// VirtualIP returns the address that nodectl makes the controllers hold, or "".
func (c *Cluster) VirtualIP() string {
	if c.Kubeadm == nil {
		return ""
	}
	return c.Kubeadm.VirtualIP
}
