//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// bareInstall has no checks, no labels and no clean-up. Its arguments are the controller and then the workers.
const bareInstall = `set -e
controller=root@$1; shift
ssh $controller "cat >/etc/k0s/k0s.yaml && k0s install controller -c /etc/k0s/k0s.yaml ` + bed.K0sControllerFlag + ` && k0s start" <k0s.yaml
ssh $controller 'until k0s token create --role worker 2>/dev/null; do sleep 0.2; done' >token
for worker; do ssh root@$worker 'cat >/etc/k0s/token && k0s install worker --token-file /etc/k0s/token && k0s start' <token & done
wait
ssh $controller "until [ \$(k0s kubectl get nodes 2>/dev/null | grep -c ' Ready') = $# ]; do sleep 0.5; done"
`

// fresh starts a contender from empty hosts that have the k0s binary, and requires Ready Nodes of it.
func (s *site) fresh(ctx context.Context, c contender) contender {
	prepare := c.prepare
	c.prepare = func() (*exec.Cmd, error) {
		err := errors.Join(s.Mirror.PublishFile("/k0s", s.k0s), bed.Each(s.hosts, (*bed.Host).Stop), bed.Each(s.hosts, func(h *bed.Host) error {
			if err := h.Reimage(ctx); err != nil {
				return err
			}
			_, err := h.Exec(ctx, "curl -fsS -o /usr/local/bin/k0s "+bed.MirrorURL+"/k0s; chmod +x /usr/local/bin/k0s; sync /usr/local/bin/k0s")
			return err
		}))
		if err != nil {
			return nil, err
		}
		return prepare()
	}
	c.check = func() error {
		client, err := s.hosts[0].Clientset(ctx)
		if err != nil {
			return err
		}
		return bed.WaitReady(ctx, client, s.hosts[1:]...)
	}
	return c
}

func (b *bench) install(ctx context.Context) error {
	return b.withHosts(ctx, func(s *site) error {
		script := []string{"-c", bareInstall, "sh"}
		for _, h := range s.hosts {
			script = append(script, h.Address)
		}
		contenders := []contender{
			s.fresh(ctx, s.applying(ctx, s.Client, "nodectl", s.nodectl, "ssh", s.k0s, noFields)),
			s.fresh(ctx, just("floor: a script with no checks", func() *exec.Cmd { return s.Command(ctx, "sh", script...) })),
		}
		if s.k0sctl != "" {
			contenders = append(contenders, s.fresh(ctx, s.applying(ctx, s.Client, "k0sctl", s.k0sctl, "ssh", s.k0s, noFields)))
		}
		if err := errors.Join(s.write("k0s.yaml", bed.K0sConfig), s.race("installing k0s on 11 hosts", s.rounds, contenders...)); err != nil || s.nextK0s == "" {
			return err
		}
		return s.upgrade(ctx)
	})
}

func (s *site) upgrade(ctx context.Context) error {
	next, err := os.ReadFile(s.nextK0s)
	if err != nil {
		return err
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(next))
	s.Mirror.Publish("/next/k0s", next)
	s.Mirror.Publish("/next/k0s.sha256", []byte(sum))
	upgrading := func(name, program string, args ...string) contender {
		c := s.applying(ctx, s.Client, name, program, "ssh", s.nextK0s, noFields, args...)
		prepare := c.prepare
		c.prepare = func() (*exec.Cmd, error) {
			if _, _, err := s.lap(s.fresh(ctx, s.applying(ctx, s.Client, "", program, "ssh", s.k0s, noFields))); err != nil {
				return nil, err
			}
			return prepare()
		}
		c.check = func() error {
			return bed.Each(s.hosts, func(h *bed.Host) error {
				running, err := h.Exec(ctx, "sha256sum /proc/$(pgrep -xo k0s)/exe")
				if err == nil && !strings.HasPrefix(running, sum) {
					err = errors.New(h.Name + " runs the old k0s")
				}
				return err
			})
		}
		return c
	}
	contenders := []contender{upgrading("nodectl", s.nodectl, "--yes")}
	if s.k0sctl != "" {
		contenders = append(contenders, upgrading("k0sctl", s.k0sctl))
	}
	return s.race("upgrading k0s on 11 hosts", 1, contenders...)
}
