//go:build linux

package smoke

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// requireNoSecretLeaks looks for the real join token and admin key wherever they don't belong, during and after a join.
func (f *fleet) requireNoSecretLeaks(joining *bed.Host, join func() (output string)) {
	secrets := f.api().CoreV1().Secrets("kube-system")
	tokens := meta.ListOptions{FieldSelector: "type=bootstrap.kubernetes.io/token"}
	require.NoError(f.t, secrets.DeleteCollection(f.t.Context(), meta.DeleteOptions{}, tokens))
	var found []string
	commandLines := map[string]bool{}
	stop := meanwhile(f.t, func(ctx context.Context) {
		for ctx.Err() == nil {
			if list, err := secrets.List(ctx, tokens); err == nil && len(list.Items) > 0 {
				found = append(found, string(list.Items[0].Data["token-secret"]))
			}
			// The hosts' processes are this machine's too.
			paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, path := range paths {
				line, _ := os.ReadFile(path)
				commandLines[string(line)] = true
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
	output := join()
	stop()
	require.NotEmpty(f.t, found, "the token was seen")
	left, err := secrets.List(f.t.Context(), tokens)
	require.NoError(f.t, err)
	require.Empty(f.t, left.Items, "the token is revoked")

	adminKey := f.sh(f.hosts[0], `cat /etc/kubernetes/admin.conf /var/lib/k0s/pki/admin.conf 2>/dev/null | sed -n 's/.*client-key-data: //p' | cut -c 100-160`)
	// A packed k0s token always starts with the second.
	for _, secret := range []string{found[0], "H4sIAAAAAAAC/", adminKey} {
		require.NotContains(f.t, output, secret)
		for line := range commandLines {
			// Another test's search for the same marker is no leak.
			require.False(f.t, strings.Contains(line, secret) && !strings.Contains(line, "grep"), line)
		}
	}
	for _, h := range []*bed.Host{f.hosts[0], joining} {
		require.Empty(f.t, f.sh(h, "grep -rlsI -e "+found[0]+" -e H4sIAAAAAAAC/ /etc /run/nodectl /tmp /home /root /var/lib/nodectl /var/lib/kubelet/*.* /var/lib/k0s/*.* || :"))
		require.NotContains(f.t, f.sh(h, "journalctl -o cat"), found[0])
	}
}
