//go:build linux

package smoke

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnObjectWaitsForWhatItNames(t *testing.T) {
	s := newServer(t)
	pod := func(name, field string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: app, image: app}], %s}}", name, field)
	}
	s.objects("site", pod("urgent", "priorityClassName: high"), pod("isolated", "runtimeClassName: vm"),
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}",
		"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: vm}",
		"{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {secrets: 5}}}")
	s.ok("apply")

	// No controller runs here, so the test makes the namespace and counts what the quota has used.
	s.objects("site", secret, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: late}}")
	s.kubectl("patch", "quota/few", "--subresource=status", "-p", `{"status": {"hard": {"secrets": "5"}}}`)
	s.fails(words("apply --wait-timeout 1s"), `namespaces "late" not found`, "status unknown for quota", "gave up after 1s")
	apply := s.start("", "apply")
	apply.await("wait for manifests")
	s.kubectl("create", "namespace", "late")
	s.kubectl("patch", "quota/few", "--subresource=status", "-p", `{"status": {"used": {"secrets": "0"}}}`)
	r := apply.wait()
	require.Zero(t, r.code, r)
	s.settled()
}

func TestAnObjectWaitsForItsConversionWebhook(t *testing.T) {
	s := newServer(t)
	stopped := httptest.NewTLSServer(http.NotFoundHandler())
	stopped.Close()
	definition := strings.Replace(rackDefinition, "versions: [", fmt.Sprintf(`conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q}}},
		versions: [{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}, `, stopped.URL), 1)
	s.objects("site", "{apiVersion: example.com/v2, kind: Rack, metadata: {name: r1}}", definition)
	s.fails(words("apply --wait-timeout 4s"), "gave up after 4s", "conversion webhook for")
}
