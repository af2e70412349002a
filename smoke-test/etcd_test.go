//go:build linux

package smoke

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/nodectl/nodectl/internal/remote/sshtest"
	"github.com/nodectl/nodectl/smoke-test/bed"
)

// TestAnEtcdMemberAnswersOnItsPeerPort runs the hosts' script against a real etcd. That port offers HTTP/2, but doesn't speak it.
func TestAnEtcdMemberAnswersOnItsPeerPort(t *testing.T) {
	takeTurn(t)
	u := &user{t: t, dir: t.TempDir()}
	etcd, err := bed.Etcd(t.Context())
	require.NoError(t, err)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	u.writeFile("peer.crt", string(certificate))
	u.writeFile("peer.key", string(key))
	client, peer := fmt.Sprint("http://127.0.0.1:", sshtest.FreePort(t)), fmt.Sprint("https://127.0.0.1:", sshtest.FreePort(t))
	sshtest.Background(t, etcd, "--log-level=fatal", "--data-dir="+u.path("data"), "--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		"--peer-cert-file="+u.path("peer.crt"), "--peer-key-file="+u.path("peer.key"))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		script := exec.Command("sh", "etcd.sh")
		script.Dir = "../internal/host/scripts"
		script.Env = append(script.Environ(), "PATH="+os.Getenv("PATH")+":.", "ca="+u.path("peer.crt"), "pair="+u.path("peer"), "url="+peer+"/version", "body=")
		out, _ := script.CombinedOutput() // The output says what failed.
		assert.Contains(t, string(out), "etcdserver")
	}, 30*time.Second, 100*time.Millisecond)
}
