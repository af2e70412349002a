//go:build linux

package smoke

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

func TestKubeadmCertificatesAndHealth(t *testing.T) {
	takeTurn(t)
	f := newKubeadmFleet(t, bed.DefaultVersion, true)
	f.grow("controller", "controller", "worker")
	f.certificatesAndHealth("/etc/kubernetes/pki", "/etc/kubernetes/*.conf /var/lib/kubelet/pki/kubelet-client-2*")
}

func TestK0sCertificatesAndHealth(t *testing.T) {
	takeTurn(t)
	f := newK0sFleet(t)
	f.grow("controller+worker", "controller", "worker")
	f.certificatesAndHealth("/var/lib/k0s/pki", "/var/lib/k0s/pki/*.conf /var/lib/k0s/kubelet/pki/kubelet-client-2*")
}

// certificatesAndHealth takes two controllers, of which neither has a quorum alone, and a worker.
// pki is the controllers' directory of certificates, and others are patterns for the rest of them.
func (f *fleet) certificatesAndHealth(pki, others string) {
	controllers, worker := f.hosts[:2], f.hosts[2]
	files := pki + "/*.crt " + pki + "/etcd/*.crt " + others

	f.requiredStep("bare hosts become a cluster", func() { f.ok("apply") })

	f.step("everything has expired", func() {
		uid := f.api().node(worker.Name).UID
		f.setExpiry(pki, files, time.Now().Add(-time.Minute), f.hosts...)
		require.NoError(f.t, bed.Each(f.hosts, func(h *bed.Host) error {
			if f.kind == bed.K0s && h != worker { // It would renew its own by starting.
				return nil
			}
			if err := h.Stop(); err != nil {
				return err
			}
			return h.Start(f.t.Context())
		}))
		f.set(worker, "labels: [renewed=yes]")
		f.fails(words("status"), "expired on")
		require.Contains(f.t, f.exits(2, "plan", "--detailed-exitcode").stdout, "only renews the controllers' certificates")
		f.fails(words("apply"), "renews the certificates of 2 hosts")

		require.Contains(f.t, f.agreeing().runbook("A certificate has expired"), "bootstrap its kubelet again")
		f.requireWhole()
		node := f.api().node(worker.Name)
		require.Equal(f.t, uid, node.UID)
		require.Equal(f.t, "yes", node.Labels["renewed"])
		require.Empty(f.t, f.sh(worker, "ls /etc/kubernetes/bootstrap* /var/lib/k0s/kubelet-bootstrap* 2>/dev/null || :"))
	})

	f.step("one controller's certificates are due", func() {
		const apiServer = "pgrep -x kube-apiserver"
		before := f.onEach(controllers, apiServer)
		f.setExpiry(pki, pki+"/front-proxy-client.crt", time.Now().Add(20*24*time.Hour), controllers[1])
		require.Contains(f.t, f.ok("apply", "--yes").stdout, "front-proxy-client expires on")
		after := f.onEach(controllers, apiServer)
		require.Equal(f.t, before[0], after[0])
		require.NotEqual(f.t, before[1], after[1])
		f.settled()
		require.Contains(f.t, f.exits(2, "plan", "--detailed-exitcode", "--renew-certs").stdout, "2 hosts")
	})

	f.health(pki)
}

// setExpiry signs the certificates in the hosts' files again, as if they had been made a year before this end. CAs stay as they are.
func (f *fleet) setExpiry(pki, files string, end time.Time, hosts ...*bed.Host) {
	authorities := map[string]tls.Certificate{}
	start := end.AddDate(-1, 0, 0)
	sign := func(text string) string {
		block, rest := pem.Decode([]byte(text))
		old, err := x509.ParseCertificate(block.Bytes)
		require.NoError(f.t, err)
		if ca := authorities[old.Issuer.String()]; !old.IsCA {
			old.NotBefore, old.NotAfter = start, end
			block.Bytes, err = x509.CreateCertificate(rand.Reader, old, ca.Leaf, old.PublicKey, ca.PrivateKey)
			require.NoError(f.t, err)
		}
		return string(pem.EncodeToMemory(block)) + string(rest)
	}
	embedded := regexp.MustCompile(`client-certificate-data: (\S+)`)
	for _, h := range hosts {
		// Each k0s controller has a front-proxy CA of its own. A worker, which has none, comes after a controller.
		for _, name := range words(f.sh(h, "ls "+pki+"/*ca.key "+pki+"/etcd/ca.key 2>/dev/null || :")) {
			both := []byte(f.sh(h, "cat "+strings.TrimSuffix(name, "key")+"crt "+name))
			pair, err := tls.X509KeyPair(both, both)
			require.NoError(f.t, err)
			authorities[pair.Leaf.Subject.String()] = pair
		}
		for _, path := range words(f.sh(h, "ls "+files+" 2>/dev/null || :")) {
			text := f.sh(h, "cat "+path) + "\n"
			if found := embedded.FindStringSubmatch(text); found != nil {
				old, err := base64.StdEncoding.DecodeString(found[1])
				require.NoError(f.t, err)
				text = strings.Replace(text, found[1], base64.StdEncoding.EncodeToString([]byte(sign(string(old)))), 1)
			} else if strings.HasPrefix(text, "-----BEGIN CERTIFICATE") {
				text = sign(text)
			}
			f.sh(h, "cat >"+path+" <<'END'\n"+text+"END\ntouch -d "+start.Format(time.RFC3339)+" "+path)
		}
	}
}
