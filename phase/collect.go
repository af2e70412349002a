package phase

import (
	"context"
	"sync"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// Collect reads the versions, settings and latest logs of hosts that have answered. It calls collected for one host at a time.
func (c *Connection) Collect(ctx context.Context, hosts []*config.Host, collected func(host *config.Host, files map[string]string) error) []plan.Failure {
	var mu sync.Mutex
	return each(ctx, c.batch("collect"), hosts, plan.HostSubject, func(host *config.Host) error {
		files, err := c.fleet.Host(host).Collect(ctx)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		return collected(host, files)
	})
}
