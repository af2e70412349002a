//go:build linux

package smoke

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	review "k8s.io/api/admission/v1"
	admission "k8s.io/api/admissionregistration/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const labelAll = `{metadata: {name: all}, spec: {groups: [{name: all, nodes: ["*"], labels: [%s]}]}}`

func (s *server) seed(n int) {
	_, err := s.SeedNodes(s.t.Context(), n)
	require.NoError(s.t, err)
}

func (s *server) count(selector string) int {
	nodes, err := s.Client.CoreV1().Nodes().List(s.t.Context(), meta.ListOptions{LabelSelector: selector})
	require.NoError(s.t, err)
	return len(nodes.Items)
}

func TestAnotherWriterLosesNothing(t *testing.T) {
	s := newServer(t, "a", "b")
	// The other writer counts up in a label and in a taint, each from what it finds, so a lost write would show in the end.
	written := map[string]int{}
	stop := meanwhile(t, func(ctx context.Context) {
		for turn := 0; ctx.Err() == nil; turn++ {
			name := []string{"a", "b"}[turn%2]
			if s.api.update(name, countUp) == nil {
				written[name]++
			}
		}
	})
	conflicts := 0
	for round := range 100 {
		s.write(`spec: {defaults: {labels: [round=%[1]d], taints: ["round=%[1]d:NoSchedule"]}, hosts: [{hostname: a}, {hostname: b}]}`, round)
		conflicts += len(only(requests(t, s.Audit, func() { require.Zero(t, s.start("", "apply").wait().code) }), "get", "nodes"))
	}
	stop()
	require.Positive(t, conflicts, "the writers met")
	for name, count := range written {
		require.Equal(t, map[string]string{"round": "99", "count": fmt.Sprint(count)}, s.api.labels(name))
		require.Subset(t, s.api.taints(name), []string{"round=99:NoSchedule", fmt.Sprintf("count=%d:NoSchedule", count)})
	}
}

func countUp(node *core.Node) {
	next := func(value string) string {
		var n int
		_, _ = fmt.Sscan(value, &n) // Nothing is zero.
		return fmt.Sprint(n + 1)
	}
	meta.SetMetaDataLabel(&node.ObjectMeta, "count", next(node.Labels["count"]))
	i := slices.IndexFunc(node.Spec.Taints, func(taint core.Taint) bool { return taint.Key == "count" })
	if i < 0 {
		i, node.Spec.Taints = len(node.Spec.Taints), append(node.Spec.Taints, core.Taint{Key: "count", Effect: core.TaintEffectNoSchedule})
	}
	node.Spec.Taints[i].Value = next(node.Spec.Taints[i].Value)
}

func TestWebhookStripsALabel(t *testing.T) {
	s := newServer(t, "a", "b")
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked review.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&asked) != nil {
			return
		}
		asked.Response = &review.AdmissionResponse{UID: asked.Request.UID, Allowed: true}
		if asked.Request.Name == "a" && strings.Contains(string(asked.Request.Object.Raw), `"stripped":`) {
			asked.Response.PatchType, asked.Response.Patch = new(review.PatchTypeJSONPatch), []byte(`[{"op":"remove","path":"/metadata/labels/stripped"}]`)
		}
		_ = json.NewEncoder(w).Encode(asked)
	}))
	defer hook.Close()
	_, err := s.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(t.Context(), &admission.MutatingWebhookConfiguration{
		Name: "strip",
		Webhooks: []admission.MutatingWebhook{{
			Name: "strip.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admission.SideEffectClassNone),
			ClientConfig: admission.WebhookClientConfig{URL: &hook.URL, CABundle: certificateOf(hook)}, Rules: []admission.RuleWithOperations{nodeUpdates()},
		}},
	}, meta.CreateOptions{})
	require.NoError(t, err)
	eventually(t, "the webhook is in force", func() bool {
		node, err := s.api.tryLabel("a", "stripped")
		return err == nil && len(node.Labels) == 0
	})

	s.write(labelAll, "stripped=1, kept=1")
	s.fails(words("apply"), "node a: patch Nodes: ", "label stripped didn't stick")
	require.Equal(t, map[string]string{"kept": "1"}, s.api.labels("a"))
	require.Len(t, s.api.labels("b"), 2)
}

func TestPassingFaultsAreRetried(t *testing.T) {
	s := newServer(t)
	s.seed(501) // More than a page.
	var patches, expired atomic.Int32
	s.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case r.URL.Query().Has("continue") && expired.Add(1) == 1:
			refuse(w, http.StatusGone, meta.StatusReasonExpired)
			return
		case r.Method == http.MethodPatch:
			switch patches.Add(1) % 50 {
			case 1:
				refuse(w, http.StatusInternalServerError, meta.StatusReasonInternalError)
				return
			case 2:
				w.Header().Set("Retry-After", "1")
				refuse(w, http.StatusTooManyRequests, meta.StatusReasonTooManyRequests)
				return
			case 3: // The patch is made, and its reply is lost.
				server.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
		}
		server.ServeHTTP(w, r)
	})
	s.write(labelAll, "k=v")
	require.Contains(t, s.ok("apply").stdout, "changed 501 Nodes")
	require.EqualValues(t, 2, expired.Load())
	require.Equal(t, 501, s.count("k=v"))
}

func TestServerRestartsInMidRun(t *testing.T) {
	s := newServer(t)
	s.seed(300)
	s.write(labelAll, "k=v")
	p := s.start("", "apply", "--debug", "--concurrency", "2")
	p.await("patch Nodes: node n0010")
	require.NoError(t, s.Restart(t.Context()))
	r := p.wait()
	require.Zero(t, r.code, r.stdout)
	require.Equal(t, 300, s.count("k=v"))
}

func TestNodeDeletedOrReplacedAfterThePlan(t *testing.T) {
	s := newServer(t, "deleted", "replaced", "untouched")
	sabotage := sync.OnceFunc(func() {
		s.api.deleteNode("deleted")
		s.api.deleteNode("replaced")
		s.addNode("replaced", nil)
	})
	s.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPatch {
			sabotage()
		}
		server.ServeHTTP(w, r)
	})
	s.write(labelAll, "k=v")
	s.fails(words("apply"), "node deleted, node replaced: patch Nodes: the Node was deleted or replaced")
	require.False(t, s.api.has("deleted"))
	require.Empty(t, s.api.labels("replaced"))
	require.Equal(t, 1, s.count("k=v"))
}

func TestMissingPermissionIsNamed(t *testing.T) {
	s := newServer(t, "a")
	s.write(labelAll, "k=v")
	s.ok("apply")
	s.write(labelAll, "other=v")
	s.restrict("get", "patch")
	require.Empty(t, requests(t, s.Audit, func() { s.fails(words("apply --prune --yes"), `cannot list resource "nodes"`) }).Writes())
	s.restrict("list")
	s.fails(words("apply"), "node a: patch Nodes: ", `cannot patch resource "nodes"`)
}

func TestInterruptAndTimeout(t *testing.T) {
	s := newServer(t, "a", "stuck")
	s.intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/stuck") {
			_ = json.NewDecoder(r.Body).Decode(new(json.RawMessage)) // The server notices a hang-up only after the body.
			<-r.Context().Done()
			return
		}
		server.ServeHTTP(w, r)
	})
	s.write(labelAll, "k=v")
	p := s.start("", "apply", "--debug", "--concurrency", "1")
	p.await("patch Nodes: node stuck")
	require.NoError(t, p.Process.Signal(syscall.SIGINT))
	r := p.wait()
	require.Equal(t, 130, r.code, r)
	require.Contains(t, r.stdout, "Done (1): node a\nNot done (1): node stuck\n")
	s.fails(words("apply --timeout 2s"), "--timeout 2s has passed")
}
