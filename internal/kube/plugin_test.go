//go:build unix

package kube

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// testPlugin is a real credential plugin. Its nth run gives the token "tn", unless a file tells it to fail or hang.
type testPlugin struct {
	*testing.T
	dir string
}

const (
	expired = "2001-01-01T00:00:00Z"
	valid   = "2999-01-01T00:00:00Z"
)

func newTestPlugin(t *testing.T, expiry string) (plugin testPlugin, user string) {
	plugin = testPlugin{t, t.TempDir()}
	script := fmt.Sprintf(`cd %q; printf x >>runs
[ ! -e fail ] || exit 1
while [ -e hang ]; do sleep 0.05; done
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "t'$(wc -c <runs)'", "expirationTimestamp": %q}}'`,
		plugin.dir, expiry)
	return plugin, fmt.Sprintf("{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [-c, %q]}}", script)
}

func (p testPlugin) start(fault string) {
	require.NoError(p, os.WriteFile(filepath.Join(p.dir, fault), nil, 0o600))
}

func (p testPlugin) runs() int {
	runs, err := os.ReadFile(filepath.Join(p.dir, "runs"))
	require.NoError(p, err)
	return len(runs)
}

// getMany reads a Node 300 times at once, and returns the different outcomes.
func getMany(ctx context.Context, client *Client) map[string]bool {
	errs := make([]error, 300)
	var all errgroup.Group
	for i := range errs {
		all.Go(func() error {
			_, errs[i] = client.Node(ctx, fmt.Sprint("n", i))
			return nil
		})
	}
	_ = all.Wait()
	outcomes := map[string]bool{}
	for _, err := range errs {
		outcomes[fmt.Sprint(err)] = true
	}
	return outcomes
}

func serveNode(w http.ResponseWriter, _ *http.Request) { replyWith(w, http.StatusOK, nodeNamed("a")) }

func TestAFailingPluginIsRunAFewTimes(t *testing.T) {
	plugin, user := newTestPlugin(t, expired)
	client := clientOf(t, user, serveNode)
	_, err := client.Node(t.Context(), "a")
	require.NoError(t, err)

	plugin.start("fail")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	outcomes := getMany(ctx, client)
	require.Less(t, plugin.runs(), 10)
	require.Len(t, outcomes, 1, "all Nodes fail with one message, so that it is shown once")
	require.Regexp(t, "credential plugin.*exit code 1", outcomes)
}

func TestRejectedCredentialsAreRenewedAFewTimes(t *testing.T) {
	for name, c := range map[string]struct {
		pluginFails bool
		accepted    string
		want        string
	}{
		"the plugin fails":          {pluginFails: true, want: "credentials"},
		"each new token is refused": {want: "credentials"},
		"the new token works":       {accepted: "Bearer t2", want: "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			var revoked atomic.Bool
			plugin, user := newTestPlugin(t, valid)
			client := clientOf(t, user, func(w http.ResponseWriter, r *http.Request) {
				if revoked.Load() && r.Header.Get("Authorization") != c.accepted {
					replyCode(w, http.StatusUnauthorized)
					return
				}
				serveNode(w, r)
			})
			_, err := client.Node(t.Context(), "a")
			require.NoError(t, err)

			if revoked.Store(true); c.pluginFails {
				plugin.start("fail")
			}
			outcomes := getMany(t.Context(), client)
			require.Less(t, plugin.runs(), 10)
			for outcome := range outcomes {
				require.Contains(t, outcome, c.want)
			}
		})
	}
}

func TestAHangingPluginIsNotWaitedFor(t *testing.T) {
	manifest := config.Manifest{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "a"}}}
	for name, request := range map[string]func(context.Context, *Client) error{
		"list": func(ctx context.Context, c *Client) error {
			_, err := c.Nodes(ctx)
			return err
		},
		"discovery": func(ctx context.Context, c *Client) error {
			manifests, err := c.Manifests()
			if err == nil {
				_, err = manifests.Compare(ctx, plan.NewManifest(manifest))
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			plugin, user := newTestPlugin(t, valid)
			plugin.start("hang")
			client := clientOf(t, user, serveNode)
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			done := make(chan error, 1)
			go func() { done <- request(ctx, client) }()
			select {
			case err := <-done:
				require.ErrorIs(t, err, context.DeadlineExceeded)
			case <-time.After(5 * time.Second):
				t.Fatal("the request outlasted its context")
			}
		})
	}
}

func TestAHangingPluginCostsOneTimeout(t *testing.T) {
	plugin, user := newTestPlugin(t, valid)
	plugin.start("hang")
	client := clientOf(t, user, serveNode)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	time.AfterFunc(5*time.Second, func() { _ = os.Remove(filepath.Join(plugin.dir, "hang")) })
	_, err := client.Node(ctx, "a")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = client.Node(t.Context(), "b")
	require.ErrorContains(t, err, "credential plugin")

	require.NoError(t, os.Remove(filepath.Join(plugin.dir, "hang")))
	require.Eventually(t, func() bool {
		_, err := client.Node(t.Context(), "c")
		return err == nil
	}, 10*time.Second, 10*time.Millisecond, "requests go on once the plugin answers")
}
