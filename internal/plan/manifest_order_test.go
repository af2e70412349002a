package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

func TestAWebhookComesAfterWhatServesIt(t *testing.T) {
	object := func(version, kind, namespace, name, fields string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}, %s}", version, kind, namespace, name, fields)
	}
	deployment := func(namespace, name, labels string) string {
		return object("apps/v1", "Deployment", namespace, name, `spec: {template: {metadata: {labels: {`+labels+`}},
			spec: {serviceAccountName: account, volumes: [{name: tls, secret: {secretName: tls}}], containers: [{name: main, envFrom: [{configMapRef: {name: settings}}]}]}}}`)
	}
	hook := func(client string) string {
		return object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "hook", "webhooks: [{clientConfig: {"+client+"}}]")
	}
	service := func(spec string) string { return object("v1", "Service", "a", "served", "spec: {"+spec+"}") }
	calling := hook("service: {namespace: a, name: served}")
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"only its own parts move": {[]string{
			object("v1", "ConfigMap", "a", "early", ""), calling, object("v1", "ConfigMap", "a", "app", ""),
			deployment("a", "other", "app: other"), deployment("b", "elsewhere", "app: hook"), object("v1", "Secret", "b", "tls", ""),
			object("v1", "Secret", "a", "tls", ""), deployment("a", "server", "app: hook, more: x"), service("selector: {app: hook}"),
			object("v1", "ServiceAccount", "a", "account", ""), object("v1", "ConfigMap", "a", "settings", ""), object("v1", "Namespace", "", "a", ""),
		}, "a a/early a/tls a/server a/served a/account a/settings hook a/app a/other b/elsewhere b/tls"},
		"a right order stays":        {[]string{deployment("a", "server", "app: hook"), object("v1", "Secret", "a", "s", ""), service("selector: {app: hook}"), calling}, "a/server a/s a/served hook"},
		"a Service with no selector": {[]string{calling, deployment("a", "server", "app: hook"), service("")}, "a/served hook a/server"},
		"a webhook at a URL":         {[]string{hook("url: 'https://example.com'"), service("")}, "hook a/served"},
		"a malformed webhook":        {[]string{hook("service: 1"), service("selector: 1")}, "hook a/served"},
	} {
		cluster, snapshot := load(t, "spec: {}\n---\n"+strings.Join(c.objects, "\n---\n")), plan.Snapshot{}
		for _, m := range cluster.Manifests {
			snapshot.Manifests = append(snapshot.Manifests, plan.NewManifest(m))
		}
		var got []string
		for _, m := range plan.Build(cluster, snapshot, plan.Options{}).Manifests {
			_, name, _ := strings.Cut(m.Ref.String(), "/")
			got = append(got, name)
		}
		require.Equal(t, c.want, strings.Join(got, " "), name)
	}
}
