//go:build linux

package bed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

// APIServer is a kube-apiserver with RBAC and its etcd, on loopback. No controller or kubelet runs.
type APIServer struct {
	Admin User   // in system:masters; its requests aren't audited
	Tool  User   // "tool", in system:masters, for the program under test
	Users []User // "alice", "bob" and "carol", who have no rights until a test binds roles

	Config *rest.Config          // Admin's, with no rate limit
	Client *kubernetes.Clientset // Admin's
	Audit  Audit

	dir          string
	argv         []string
	etcd, server *proc.Process
}

// StartAPIServer starts a server with no data. It needs no root, and any number can run at once.
// ctx bounds only the start.
func StartAPIServer(ctx context.Context) (*APIServer, error) {
	programs, etcd, err := controlPlanePrograms(ctx, DefaultVersion)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "nodectl-apiserver-")
	if err != nil {
		return nil, err
	}
	s := &APIServer{dir: dir, Audit: Audit{filepath.Join(dir, "audit.log")}}
	if err := s.start(ctx, filepath.Join(programs, "kube-apiserver"), etcd); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *APIServer) start(ctx context.Context, apiserver, etcd string) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	if err := s.writeCredentials("https://" + address); err != nil {
		return err
	}
	// etcd is on sockets in the server's directory, so it needs no ports.
	const store = "unix://etcd:0"
	s.etcd, err = s.run(etcd, "--data-dir=data", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls=unix://peer:0")
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(address)
	s.argv = []string{
		apiserver, "--etcd-servers=" + store,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--disable-admission-plugins=ServiceAccount", // no controller makes the default accounts
		"--audit-policy-file=audit-policy.yaml", "--audit-log-path=audit.log", "--audit-log-maxsize=100000",
	}
	return s.Restart(ctx)
}

func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

func (s *APIServer) run(program string, args ...string) (*proc.Process, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	return proc.StartLogged(cmd, s.log(program))
}

func (s *APIServer) log(program string) string {
	return filepath.Join(s.dir, filepath.Base(program)+".log")
}

// Restart kills kube-apiserver, starts it on the same port and data, and waits until it is ready.
func (s *APIServer) Restart(ctx context.Context) (err error) {
	s.server.Kill()
	if s.server, err = s.run(s.argv[0], s.argv[1:]...); err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		if s.etcd.Exited() {
			return false, fmt.Errorf("etcd ended: %s", proc.LogTail(s.log("etcd")))
		}
		if s.server.Exited() {
			return false, errors.New("it ended")
		}
		if s.Client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() != nil {
			return false, nil
		}
		_, err := s.Client.CoreV1().Namespaces().Get(ctx, meta.NamespaceDefault, meta.GetOptions{})
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("start kube-apiserver: %w\n%s", err, proc.LogTail(s.log(s.argv[0])))
	}
	return nil
}

// Stop ends the server and removes its data.
func (s *APIServer) Stop() error {
	s.server.Kill()
	s.etcd.Kill()
	return os.RemoveAll(s.dir)
}

// asBed makes config one for the bed's own requests, and returns it.
func asBed(config *rest.Config) *rest.Config {
	config.QPS, config.UserAgent = -1, userAgent
	return config
}
