//go:build linux

package smoke

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admission "k8s.io/api/admission/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// kubectl runs the real kubectl as the administrator.
func (s *server) kubectl(args ...string) string {
	s.t.Helper()
	programs, err := bed.Programs(s.t.Context(), bed.DefaultVersion)
	require.NoError(s.t, err)
	command := local(s.t.Context(), filepath.Join(programs, "kubectl"), args...)
	command.Dir, command.Env = s.dir, []string{"HOME=" + s.dir, "KUBECONFIG=" + s.Admin.Kubeconfig}
	out, err := command.CombinedOutput()
	require.NoError(s.t, err, "%s", out)
	return string(out)
}

// objects writes a cluster file of that name, which lists these objects.
func (s *server) objects(name string, objects ...string) {
	s.write("metadata: {name: %q}\nspec: {manifests: [objects.yaml]}", name)
	s.writeFile("objects.yaml", strings.Join(objects, "\n---\n"))
}

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

// webhook serves an admission webhook for one resource, and returns its configuration. It fails until up is set.
func (s *server) webhook(resource, patch string, up *atomic.Bool) string {
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admission.AdmissionReview
		if !up.Load() || json.NewDecoder(r.Body).Decode(&review) != nil {
			http.Error(w, "starting", http.StatusBadGateway)
			return
		}
		review.Response = &admission.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: new(admission.PatchTypeJSONPatch)}
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.t.Cleanup(hook.Close)
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: hook}, webhooks: [{
		name: hook.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s},
		rules: [{apiGroups: ['*'], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]}]}`,
		hook.URL, base64.StdEncoding.EncodeToString(certificateOf(hook)), resource)
}

const (
	rackDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: racks.example.com, creationTimestamp: null},
		status: {acceptedNames: {kind: "", plural: ""}, storedVersions: []},
		spec: {group: example.com, scope: Namespaced, preserveUnknownFields: false, names: {kind: Rack, plural: racks},
		  versions: [{name: v1, served: true, storage: true, deprecated: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	rack = `{apiVersion: example.com/v1, kind: Rack, metadata: {name: r1, labels: {}}, spec: {slots: [1, 2], power: {spare: false}}}`
	// web has values that the server rewrites, drops or fills in.
	web = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {}, labels: {tier: ""}}, spec: {selector: {matchLabels: {app: web}}, strategy: {},
		template: {metadata: {creationTimestamp: null, labels: {app: web}}, spec: {hostNetwork: false, nodeSelector: {}, tolerations: [], volumes: [{name: tmp, emptyDir: {}}],
		  containers: [{name: web, image: "web:1", args: [a, b], imagePullPolicy: "", resources: {limits: {cpu: 0.5, memory: 1024Mi}, requests: {cpu: 0.1}},
		    ports: [{containerPort: 53, name: tcp}, {containerPort: 53, name: udp, protocol: UDP}],
		    env: [{name: EMPTY, value: ""}, {name: MODE, value: fast}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}}}}`
	service    = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, clusterIP: "", selector: {app: web}, ports: [{port: 80, nodePort: 0}]}}`
	secret     = `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: user-secret, password: first-secret}}`
	aggregated = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: sum}, rules: [],
		aggregationRule: {clusterRoleSelectors: [{matchLabels: {sum: "yes"}}]}}`
)

func TestManifestDrift(t *testing.T) {
	s := newServer(t)
	var up atomic.Bool
	up.Store(true)
	s.writeFile("hook.yaml", s.webhook("deployments", `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/web:1"},
		{"op": "add", "path": "/spec/template/spec/containers/0/args", "value": ["a", "b", "c"]}]`, &up))
	s.kubectl("create", "-f", "hook.yaml")
	objects := []string{rack, rackDefinition, web, service, secret, aggregated, configMap("settings", `version: "1.10", empty: ""`)}
	s.objects("site", objects...)
	s.ok("apply")
	require.Contains(t, s.kubectl("get", "deployment/web", "-o", "json"), "mirror/web:1")
	s.settled()

	s.kubectl("scale", "deployment/web", "--replicas=5")
	s.kubectl("set", "env", "deployment/web", "THEIRS=1")
	s.kubectl("label", "deployment/web", "service/web", "rack/r1", "theirs=1")
	s.kubectl("patch", "clusterrole/sum", "-p", `{"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}`)
	s.settled()

	const container = "/spec/template/spec/containers/0"
	for _, edit := range []struct{ object, op, path, value, shown string }{
		{"deployment/web", "replace", container + "/resources/limits/cpu", `"2"`, `-            cpu: "2"` + "\n      +            cpu: 500m"},
		{"deployment/web", "remove", container + "/env/1", "0", "+        - name: MODE"},
		{"deployment/web", "remove", container + "/ports/0", "0", "+          name: tcp"},
		{"deployment/web", "add", "/spec/template/spec/hostNetwork", "true", "-      hostNetwork: true"},
		{"deployment/web", "replace", "/spec/template/spec/volumes/0", `{"name": "tmp", "emptyDir": {"medium": "Memory"}}`, ""},
		{"deployment/web", "remove", "/metadata/labels/tier", "0", `+    tier: ""`},
		{"service/web", "replace", "/spec/selector/app", `"other"`, "-    app: other"},
		{"configmap/settings", "replace", "/data/version", `"1.1"`, `-  version: "1.1"`},
		{"configmap/settings", "remove", "/data/empty", "0", `+  empty: ""`},
		{"rack/r1", "add", "/spec/slots/-", "3", "-  - 3"},
		{"rack/r1", "remove", "/spec/power/spare", "0", "+    spare: false"},
		{"secret/login", "replace", "/data/password", `"b3RoZXI="`, "-  password: (hidden, old)\n      +  password: (hidden, new)\n         user: (hidden)"},
	} {
		s.kubectl("patch", edit.object, "--type=json", "-p", fmt.Sprintf(`[{"op": %q, "path": %q, "value": %s}]`, edit.op, edit.path, edit.value))
		if edit.shown != "" {
			shown := s.ok("apply").stdout
			require.Contains(t, shown, "Manifests\n  ~ "+edit.object+"\n")
			require.Contains(t, shown, edit.shown)
		}
		s.settled()
	}
	require.Equal(t, "5 1 500m", s.kubectl("get", "deployment/web", "-o",
		`jsonpath={.spec.replicas} {..env[?(@.name=="THEIRS")].value} {..limits.cpu}`), "others' fields stay")

	s.kubectl("patch", "configmap/settings", "-p", `{"data": {"version": "2"}}`)
	s.kubectl("delete", "service/web")
	require.Contains(t, s.ok("status").stdout, "Manifests\n  missing: service/web\n  differs: configmap/settings\n")
	require.Contains(t, s.ok("status", "-o", "json").stdout, `"drift": "differs"`)
	require.Contains(t, s.ok("plan", "-o", "json").stdout, `"-  version: \"2\""`)

	objects[2], objects[4] = strings.Replace(web, "{name: MODE, value: fast}, ", "", 1), strings.Replace(secret, "user: user-secret, ", "", 1)
	s.objects("site", objects...)
	shown := s.ok("apply").stdout
	require.Contains(t, shown, "-        - name: MODE")
	require.Contains(t, shown, "-  user: (hidden, old)")
	require.NotContains(t, shown, "THEIRS")
	require.NotRegexp(t, `MODE|"user"`, s.kubectl("get", "deployment/web", "secret/login", "-o", "json"))
	s.settled()
}

func TestManifestVariablesAreHidden(t *testing.T) {
	s := newServer(t)
	environ := s.env
	apply := func(data, token string, args ...string) string {
		s.write("spec: {}\n---\n%s", configMap("c", data))
		s.env = append([]string{"TOKEN=" + token}, environ...)
		r := s.ok(append([]string{"apply", "--debug"}, args...)...)
		require.NotContains(t, r.String(), "-secret")
		return r.stdout
	}
	apply(`url: "db://$TOKEN@db", size: small`, "first-secret")
	shown := apply(`url: "db://$TOKEN@db", size: large`, "second-secret")
	require.Contains(t, shown, "-  size: small\n      -  url: (hidden, old)\n      +  size: large\n      +  url: (hidden, new)\n")
	require.Contains(t, apply(`size: large`, "", "-o", "json"), "-  url: (hidden, old)")
}

func TestManifestsThatOthersApplied(t *testing.T) {
	s := newServer(t)
	objects := []string{rackDefinition, web, service, secret, aggregated, configMap("settings", "a: one, b: two")}
	s.objects("site", objects...)
	for _, how := range []string{"--server-side", "--server-side=false"} {
		s.kubectl("delete", "--ignore-not-found", "-f", "objects.yaml")
		s.kubectl("apply", how, "-f", "objects.yaml")
		require.Empty(t, requests(t, s.Audit, func() { require.Contains(t, s.ok("apply").stdout, "No changes") }).Writes())
	}
	s.kubectl("set", "image", "deployment/web", "web=web:2")
	require.Contains(t, s.ok("apply").stdout, "image: web:2")
	objects[5] = configMap("settings", "a: one")
	s.objects("site", objects...)
	s.fails(words("apply"), "removes fields that kubectl applied from 1 object")
	require.Contains(t, s.ok("apply", "--yes").stdout, "-  b: two")
	require.Equal(t, `{"a":"one"}`, s.kubectl("get", "configmap/settings", "-o", "jsonpath={.data}"))
	s.settled()

	// Version 1 of the annotation: the digest of the manifest as JSON, which was applied with its stringData and with no record.
	old := strings.Replace(secret, "login", "old", 1)
	asJSON, err := yaml.YAMLToJSON([]byte(old))
	require.NoError(t, err)
	s.writeFile("old.yaml", strings.Replace(old, "name: old", fmt.Sprintf("name: old, annotations: {nodectl/manifest: '%x'}", sha256.Sum256(append(asJSON, '\n'))), 1))
	s.kubectl("apply", "--server-side", "--field-manager=nodectl", "-f", "old.yaml")
	s.objects("site", append(objects, old)...)
	s.settled()
	s.objects("site", append(objects, strings.Replace(old, "user: user-secret, ", "", 1))...)
	require.Contains(t, s.ok("apply").stdout, "-  user: (hidden, old)")
	require.Empty(t, s.kubectl("get", "secret/old", "-o", "jsonpath={.data.user}"))
	s.settled()
}

func TestManifestLeftovers(t *testing.T) {
	s := newServer(t, "a")
	names := func() string { return s.kubectl("get", "configmaps", "-o", "jsonpath={.items[*].metadata.name}") }
	s.kubectl("create", "configmap", "theirs")
	keep, moved := configMap("keep", ""), configMap("moved", "")
	s.objects("site", keep, moved, configMap("gone", ""), configMap("replaced", ""), configMap("theirs", "ours: x"), rack, rackDefinition,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: apps}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role, namespace: ignored}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: apps}}`)
	s.ok("apply")
	s.kubectl("delete", "configmap", "replaced")
	s.kubectl("create", "configmap", "replaced")
	s.objects("other", moved)
	require.Contains(t, s.ok("apply").stdout, "so that file site doesn't prune it")
	s.settled()

	rest := []string{strings.Replace(keep, "keep", "keep, namespace: default", 1), `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role}}`}
	s.objects("site", rest...)
	shown := s.ok("apply").stdout
	require.Regexp(t, `(?s)Leftover objects.*\n  rack/r1\n.*\n  configmap/gone\n`, shown)
	require.Len(t, strings.Split(shown, "(never pruned"), 5, "the claim, the Namespace, the definition and theirs")
	s.settled()
	require.Contains(t, s.ok("status").stdout, "leftover: ")
	s.settled("--prune", "--limit", "a")
	s.fails(words("apply --prune"), "deletes 2 objects")

	s.objects("renamed", rest...)
	s.fails(words("plan --take-over typo"), "has a record of typo")
	require.NotContains(t, s.ok("plan", "--prune").stdout, "to delete")
	s.fails(words("apply --take-over site"), "takes over 8 objects")
	s.ok("apply", "--take-over", "site", "--yes")
	s.settled("--take-over", "site")

	for _, path := range []string{"/racks/r1", "/kube-system/configmaps"} {
		s.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if strings.HasSuffix(r.URL.Path, path) {
				refuse(w, http.StatusForbidden, "Forbidden")
				return
			}
			server.ServeHTTP(w, r)
		})
		require.NotContains(t, s.fails(words("plan --prune"), "injected").stdout, "- rack/r1")
	}
	s.as(s.Tool.Kubeconfig)
	s.objects("renamed", append(rest, configMap("Invalid_Name", ""))...)
	s.fails(words("apply --prune --yes"), "Invalid_Name")
	require.Contains(t, names(), "gone", "nothing is pruned after a failure")

	s.objects("renamed", rest...)
	require.Contains(t, s.ok("apply", "--prune", "--yes").stdout, "  - rack/r1\n  - configmap/gone\n")
	require.Equal(t, "keep moved replaced theirs", names())
	require.NotContains(t, s.kubectl("get", "namespace/apps", "pvc/data", "crd/racks.example.com", "clusterrole/role", "-n", "apps", "-o", "json"), "deletionTimestamp")
	s.settled("--prune")

	s.write("metadata: {name: other}\nspec: {hosts: [{hostname: a}]}")
	s.ok("apply", "--prune", "--yes")
	require.Equal(t, "keep replaced theirs", names(), "a file with no manifests left still prunes")
	s.restrict("get", "list")
	s.settled("--prune")
}

// On a new cluster, the plan can't see the objects that the distribution is about to make, such as CoreDNS's ConfigMap.
func TestAnObjectThatAppearsAfterThePlanIsNotPruned(t *testing.T) {
	s := newServer(t)
	var made atomic.Bool
	s.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodGet && !made.Swap(true) {
			_, err := s.Client.CoreV1().ConfigMaps("default").Create(r.Context(), &core.ConfigMap{Name: "dns"}, meta.CreateOptions{})
			assert.NoError(t, err)
		}
		server.ServeHTTP(w, r)
	})
	for _, data := range []string{"a: b", "a: c"} {
		s.objects("site", configMap("dns", data))
		s.ok("apply")
	}
	s.objects("site")
	require.Contains(t, s.ok("apply", "--prune", "--yes").stdout, "configmap/dns  (never pruned, because something else made it)")
}

func TestALeftoverOfASilentAPIIsUnknown(t *testing.T) {
	s := newServer(t)
	s.objects("site", rackDefinition, rack)
	s.ok("apply")
	s.kubectl("delete", "crd/racks.example.com")
	s.objects("site", configMap("c", ""))
	s.ok("plan", "--prune")
	s.writeFile("api.yaml", `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v2.example.com},
		spec: {group: example.com, version: v2, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: missing}}}`)
	s.kubectl("create", "-f", "api.yaml")
	eventually(t, "the plan fails", func() bool {
		return strings.Contains(s.start("", "plan", "--prune").wait().stderr, "rack/r1: compare manifests: the API example.com/v2 doesn't answer")
	})
}

func TestManyManifestsNeedOnlyReads(t *testing.T) {
	s := newServer(t)
	var objects []string
	for i := range 500 {
		objects = append(objects, configMap(fmt.Sprint("c", i), "a: b"))
	}
	s.objects("site", objects...)
	s.ok("apply")
	s.kubectl("create", "clusterrole", "reader", "--verb=get,list", "--resource=nodes,configmaps")
	s.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user="+s.Users[0].Name)
	s.as(s.Users[0].Kubeconfig)
	events := requests(t, s.Audit, func() { require.Contains(t, s.ok("apply", "--prune").stdout, "No changes") })
	require.Empty(t, events.Writes())
	require.Len(t, only(events, "get", "configmaps"), 500)
	require.Len(t, events, 504, "also the Nodes, the records, and two for discovery")
}

func TestLateKindsAndWebhooks(t *testing.T) {
	s := newServer(t)
	var up atomic.Bool
	s.writeFile("hook.yaml", s.webhook("secrets", "[]", &up))
	s.kubectl("create", "-f", "hook.yaml")
	s.objects("site", rack, secret, strings.Replace(configMap("c", ""), "name: c", "name: c, namespace: apps", 1), `{apiVersion: v1, kind: Namespace, metadata: {name: apps}}`)
	s.fails(words("apply --wait-timeout 1s"), "rack/r1", "no matches for kind", "secret/login", "failed calling webhook", "gave up after 1s")
	s.kubectl("get", "configmap/c", "-n", "apps")

	apply := s.start("", "apply")
	apply.await("wait for manifests")
	s.writeFile("operator.yaml", rackDefinition)
	s.kubectl("create", "-f", "operator.yaml")
	up.Store(true)
	r := apply.wait()
	require.Zero(t, r.code, r)
	s.kubectl("get", "rack/r1", "secret/login")
	s.settled()
}

func TestDownloadedManifests(t *testing.T) {
	s := newServer(t)
	addOn := configMap("add-on", "price: $5")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(addOn)) }))
	defer site.Close()
	s.writeFile("a.yaml", configMap("a", ""))
	s.writeFile("z.yaml", configMap("z", ""))
	declare := func(content string) {
		s.write("spec: {manifests: [a.yaml, {url: '%s/add-on.yaml?token=url-secret', sha256: '%x'}, z.yaml]}", site.URL, sha256.Sum256([]byte(content)))
	}
	declare("other")
	require.NotContains(t, s.fails(words("apply"), "cluster.yaml:1:", "its sha256 is").String(), "url-secret")
	declare(addOn)
	require.Contains(t, s.ok("apply").stdout, "  + configmap/a\n  + configmap/add-on\n  + configmap/z\n")

	site.Close()
	s.settled()
	require.NoError(t, os.WriteFile(s.path(fmt.Sprintf(".cache/nodectl/manifests/%x", sha256.Sum256([]byte(addOn)))), []byte(configMap("damaged", "")), 0o600))
	require.NotContains(t, s.fails(words("plan"), "connection refused").String(), "url-secret")
	s.ok("validate")
	s.write("spec: {manifests: [{url: '%s'}]}", site.URL)
	s.fails(words("validate"), "needs a sha256")
}
