package phase

import (
	"context"
	"errors"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/plan"
)

// renew makes a host's certificates again. The run then uses a controller's new credentials, since the old ones may have expired.
func (r *run) renew(ctx context.Context, h *plan.Host, job distro.Renewal) (err error) {
	if !h.Role.IsController() {
		if job.Token, err = r.joinToken(ctx, false); err != nil {
			return err
		}
	}
	if r.hosts[h].started, err = r.host(h).Renew(ctx, job); err != nil || !h.Role.IsController() {
		return err
	}
	return r.cluster.RefreshController(h.Host)
}

// RefreshController implements [Cluster]. A kubeconfig stays in use, unless it didn't reach the API.
func (c *Connection) RefreshController(host *config.Host) error {
	c.routes.drop(host)
	route := c.routes.add(c.fleet.Host(host))
	switch _, why := c.kubeconfig(); {
	case why != "" && !c.unlisted.Load():
		return nil
	case route == nil:
		return errors.New("the controller gave no credentials")
	}
	return c.connectThrough(route)
}
