package phase

import (
	"cmp"
	"context"
	"errors"

	"github.com/nodectl/nodectl/internal/kube"
)

// Kubeconfig returns admin credentials for users. Empty arguments are filled in from the cluster and the file.
func (c *Connection) Kubeconfig(ctx context.Context, server, cluster, user string) ([]byte, error) {
	route := c.routeForUsers(ctx)
	if route == nil {
		return nil, errors.New("no controller in the file gave the cluster's credentials")
	}
	admin, err := kube.ParseAdmin(route.api.Kubeconfig)
	if err != nil {
		return nil, err
	}
	if server == "" {
		server, admin.ServerName = route.api.Public, route.api.ServerName
	}
	return admin.Kubeconfig(server, cmp.Or(cluster, c.cluster.Name, "cluster"), cmp.Or(user, c.cluster.User, "admin"))
}

// routeForUsers returns the file's first controller that stays in service and whose API server runs, since the
// kubeconfig may lead to that controller alone. If there is none, any controller's credentials will do.
func (c *Connection) routeForUsers(ctx context.Context) (fallback *route) {
	for _, host := range c.cluster.Hosts {
		route := c.routes.find(host)
		if fallback = cmp.Or(fallback, route); route == nil || host.Reset || host.Maintenance {
			continue
		}
		if tunnel, err := route.dial(ctx); err == nil {
			_ = tunnel.Close() // It was only a test.
			return route
		}
	}
	return fallback
}
