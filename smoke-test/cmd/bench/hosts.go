//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

const workers = 10

// site is one controller and ten workers: k0s where its binary is given, else kubeadm.
type site struct {
	*bench
	*bed.Bed
	hosts []*bed.Host
}

func (b *bench) withHosts(ctx context.Context, do func(*site) error) error {
	network, err := bed.Start(ctx, bed.Options{})
	if err != nil {
		return err
	}
	s, kind := &site{bench: b, Bed: network}, bed.Prepared
	if b.k0s != "" {
		kind = bed.K0s
	}
	if s.hosts, err = network.Add(ctx, kind, 1+workers); err == nil {
		err = do(s)
	}
	return errors.Join(err, network.Close())
}

// file is the cluster as both nodectl and k0sctl read it, with more fields for each worker.
func (s *site) file(transport, k0s, workerFields string) (string, error) {
	header, all, controller := "spec:\n", "", ""
	if k0s != "" {
		version, err := exec.Command(k0s, "version").Output()
		if err != nil {
			return "", err
		}
		header = fmt.Sprintf("apiVersion: k0sctl.k0sproject.io/v1beta1\nkind: Cluster\nspec:\n  k0s:\n    version: %s    config:\n      %s\n",
			version, strings.ReplaceAll(strings.TrimSpace(bed.K0sConfig), "\n", "\n      "))
		if k0s != s.k0s {
			all = ", k0sDownloadURL: '" + bed.MirrorURL + "/next/k0s'"
		}
		controller = ", installFlags: ['" + bed.K0sControllerFlag + "']"
	}
	return header + "  hosts:\n" + lines(len(s.hosts), func(i int) string {
		role, fields := "worker", workerFields
		if i == 0 {
			role, fields = "controller", controller
		}
		return fmt.Sprintf("    - {role: %s, %s: {address: %s, user: root, keyPath: %s}%s%s}", role, transport, s.hosts[i].Address, s.KeyPath, all, fields)
	}), nil
}

// applying has a tool apply a file.
func (s *site) applying(ctx context.Context, from *bed.Client, name, program, transport, k0s string, fields func() string, args ...string) contender {
	return contender{name: name, prepare: func() (*exec.Cmd, error) {
		file, err := s.file(transport, k0s, fields())
		command := from.Command(ctx, program, append([]string{"apply", "-c", "cluster.yaml"}, args...)...)
		if program == s.k0sctl { // It mistakes the ed25519 keys that the others record for changed keys.
			command.Env = append(command.Env, "SSH_KNOWN_HOSTS="+s.Home+"/k0sctl_hosts", "DISABLE_TELEMETRY=true", "DISABLE_UPGRADE_CHECK=true")
		}
		return command, errors.Join(err, s.write("cluster.yaml", file))
	}}
}

func noFields() string { return "" }

// logins is the floor for looking at hosts: by OpenSSH, and by nodectl's own cheaper client.
func (s *site) logins(ctx context.Context, from *bed.Client, addresses []string) []contender {
	return []contender{
		just("floor: an OpenSSH login a host", func() *exec.Cmd {
			return from.Command(ctx, "sh", append([]string{"-c", `printf '%s\n' "$@" | xargs -P 30 -I HOST ssh root@HOST :`, "sh"}, addresses...)...)
		}),
		just("floor: a built-in login a host", func() *exec.Cmd { return from.Command(ctx, s.floor, append([]string{"login"}, addresses...)...) }),
	}
}

func (b *bench) overSSH(ctx context.Context) error {
	return b.withHosts(ctx, func(s *site) error {
		client, err := s.build(ctx)
		if err != nil {
			return err
		}
		far, err := s.Delayed(ctx, 30*time.Millisecond)
		if err != nil {
			return err
		}
		var addresses []string
		for _, h := range s.hosts {
			addresses = append(addresses, h.Address)
		}
		for i, from := range []*bed.Client{s.Client, far} {
			var value string
			edit := s.applying(ctx, from, "nodectl, one label changed", s.nodectl, "ssh", s.k0s, func() string {
				value = s.newValue()
				return ", labels: [rack=" + value + "-all]"
			})
			edit.check = func() error { return labelled(ctx, client, value, workers) }
			contenders := append([]contender{
				s.applying(ctx, from, "nodectl, nothing to do", s.nodectl, "ssh", s.k0s, noFields), edit,
				s.applying(ctx, from, "nodectl over openSSH", s.nodectl, "openSSH", s.k0s, noFields),
			}, s.logins(ctx, from, addresses)...)
			if s.k0sctl != "" && s.k0s != "" {
				contenders = append(contenders, s.applying(ctx, from, "k0sctl, nothing to do", s.k0sctl, "ssh", s.k0s, noFields))
			}
			if err := s.race("apply, 1 controller and 10 workers"+[]string{"", ", 30 ms away"}[i], s.rounds, contenders...); err != nil {
				return err
			}
		}
		return s.manyHosts(ctx, client)
	})
}

// build leaves the building to k0sctl where it takes part, so that it too has nothing to do afterwards.
func (s *site) build(ctx context.Context) (*kubernetes.Clientset, error) {
	switch {
	case s.k0s == "":
		return bed.Kubeadm(ctx, s.hosts[0], s.hosts[1:]...)
	case s.k0sctl == "":
		return bed.K0sCluster(ctx, s.k0s, s.hosts[0], s.hosts[1:]...)
	}
	if _, _, err := s.lap(s.fresh(ctx, s.applying(ctx, s.Client, "", s.k0sctl, "ssh", s.k0s, noFields))); err != nil {
		return nil, err
	}
	return s.hosts[0].Clientset(ctx)
}

// manyHosts has the workers answer for many addresses, each with a Node of its own.
func (s *site) manyHosts(ctx context.Context, client *kubernetes.Clientset) error {
	const most = 500
	address := func(i int) string { return fmt.Sprintf("10.77.%d.%d", 100+i%workers, 1+i/workers) }
	for i, h := range s.hosts[1:] {
		if _, err := h.Exec(ctx, fmt.Sprintf("ip route add local 10.77.%d.0/24 dev lo", 100+i)); err != nil {
			return err
		}
	}
	var addresses []string
	for i := range most {
		addresses = append(addresses, address(i))
		if _, err := client.CoreV1().Nodes().Create(ctx, bed.NewNode(fmt.Sprint("many-", i)), meta.CreateOptions{}); err != nil {
			return err
		}
	}
	for _, n := range []int{most / 5, most} {
		err := s.write("many.yaml", "spec:\n  hosts:\n    - {role: controller, ssh: {address: "+s.hosts[0].Address+"}}\n"+lines(n, func(i int) string {
			return fmt.Sprintf("    - {hostname: many-%d, ssh: {address: %s}}", i, address(i))
		}))
		observe := just("nodectl plan", func() *exec.Cmd { return s.Command(ctx, s.nodectl, "plan", "-c", "many.yaml") })
		if err == nil {
			err = s.race(fmt.Sprintf("observing %d hosts", n), 1, append([]contender{observe}, s.logins(ctx, s.Client, addresses[:n])...)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
