//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

func (c *cluster) install(ctx context.Context) (result, error) {
	command, err := c.command(ctx, "install")
	if err != nil {
		return result{}, err
	}
	return c.measure(ctx, command, 0)
}

func (c *cluster) installSlowly(ctx context.Context) (result, error) {
	c.Mirror.Throttle(slowMirror)
	defer c.Mirror.Throttle(0)
	return c.install(ctx)
}

func (c *cluster) upgrade(ctx context.Context) (result, error) {
	c.version = bed.DefaultVersion
	command, err := c.command(ctx, "upgrade")
	if err != nil {
		return result{}, err
	}
	return c.disrupt(ctx, command)
}

func (c *cluster) changeFlag(ctx context.Context) (result, error) {
	c.config = "[{kind: ClusterConfiguration, apiServer: {extraArgs: [{name: event-ttl, value: 2h}]}}]"
	return c.reapply(ctx, "pgrep -f '^kube-apiserver .*--event-ttl=2h' || :")
}

func (c *cluster) renew(ctx context.Context) (result, error) {
	return c.reapply(ctx, `curl -ks -o /dev/null -w '%{certs}' https://localhost:6443`, "--renew-certs")
}

// reapply has nodectl restart the API servers. On each controller, the script must then print something new.
func (c *cluster) reapply(ctx context.Context, script string, args ...string) (result, error) {
	before := map[*bed.Host]string{}
	command, err := c.nodectlCommand(ctx, append([]string{"apply", "--yes"}, args...)...)
	for _, h := range c.controllers {
		if err == nil {
			before[h], err = h.Exec(ctx, script)
		}
	}
	if err != nil {
		return result{}, err
	}
	r, err := c.disrupt(ctx, command)
	return r, errors.Join(err, bed.Each(c.controllers, func(h *bed.Host) error {
		after, err := h.Exec(ctx, script)
		if err == nil && after == before[h] {
			err = errors.New("nothing changed on " + h.Name)
		}
		return err
	}))
}

// bareRestarts is the floor for work that restarts each API server. It leaves the controllers without kubelets.
func (c *cluster) bareRestarts(ctx context.Context) (r result, err error) {
	for _, h := range c.controllers {
		var stop, start time.Duration
		out, err := h.Exec(ctx, baselineScript("restart"))
		if err == nil {
			_, err = fmt.Sscan(out, &stop, &start)
		}
		if err != nil {
			return r, err
		}
		r.took += stop + start
		r.details = append(r.details, fmt.Sprintf("%s: stop %.1f; start %.1f", h.Name, stop.Seconds(), start.Seconds()))
	}
	return r, nil
}
