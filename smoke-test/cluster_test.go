//go:build linux

package smoke

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admission "k8s.io/api/admissionregistration/v1"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// cluster is a test's own view of a cluster, apart from nodectl's.
type cluster struct {
	t *testing.T
	kubernetes.Interface
}

func (c cluster) node(name string) *core.Node {
	c.t.Helper()
	node, err := c.CoreV1().Nodes().Get(c.t.Context(), name, meta.GetOptions{})
	require.NoError(c.t, err)
	return node
}

// has reports whether a Node exists. It fails the test if the API gives no answer to that.
func (c cluster) has(name string) bool {
	c.t.Helper()
	_, err := c.CoreV1().Nodes().Get(c.t.Context(), name, meta.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false
	}
	require.NoError(c.t, err)
	return true
}

func (c cluster) labels(name string) map[string]string {
	c.t.Helper()
	return c.node(name).Labels
}

func (c cluster) taints(name string) []string {
	c.t.Helper()
	return taintsOf(c.node(name))
}

func taintsOf(node *core.Node) []string {
	var taints []string
	for _, taint := range node.Spec.Taints {
		taints = append(taints, taint.ToString())
	}
	return taints
}

// patch edits a Node as another writer would.
func (c cluster) patch(name, mergePatch string) {
	c.t.Helper()
	_, err := c.CoreV1().Nodes().Patch(c.t.Context(), name, types.MergePatchType, []byte(mergePatch), meta.PatchOptions{FieldManager: "someone-else"})
	require.NoError(c.t, err)
}

func (c cluster) update(name string, change func(*core.Node)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := c.CoreV1().Nodes().Get(c.t.Context(), name, meta.GetOptions{})
		if err == nil {
			change(node)
			_, err = c.CoreV1().Nodes().Update(c.t.Context(), node, meta.UpdateOptions{})
		}
		return err
	})
}

func (c cluster) taint(name, key string, effect core.TaintEffect) {
	c.t.Helper()
	require.NoError(c.t, c.update(name, func(node *core.Node) {
		node.Spec.Taints = append(node.Spec.Taints, core.Taint{Key: key, Effect: effect})
	}))
}

func (c cluster) deleteNode(name string) {
	c.t.Helper()
	require.NoError(c.t, c.CoreV1().Nodes().Delete(c.t.Context(), name, meta.DeleteOptions{}))
}

func pauseSpec() core.PodSpec {
	return core.PodSpec{Containers: []core.Container{{Name: "pause", Image: bed.PauseImage}}, TerminationGracePeriodSeconds: new(int64(1))}
}

// createPod creates a pod. It first creates the service account that pods need, in case no controller has yet.
func (c cluster) createPod(name string, edit func(*core.Pod)) {
	c.t.Helper()
	_, err := c.CoreV1().ServiceAccounts("default").Create(c.t.Context(), &core.ServiceAccount{Name: "default"}, meta.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		require.NoError(c.t, err)
	}
	pod := &core.Pod{Name: name, Spec: pauseSpec()}
	edit(pod)
	_, err = c.CoreV1().Pods("default").Create(c.t.Context(), pod, meta.CreateOptions{})
	require.NoError(c.t, err)
}

// runningOn waits for a pod to run, and returns its Node.
func (c cluster) runningOn(name string) (node string) {
	c.t.Helper()
	eventually(c.t, "pod "+name+" runs", func() bool {
		pod, err := c.CoreV1().Pods("default").Get(c.t.Context(), name, meta.GetOptions{})
		node = pod.Spec.NodeName
		return err == nil && pod.Status.Phase == core.PodRunning
	})
	return node
}

func (c cluster) createDaemonSet(name string, selector map[string]string) *apps.DaemonSet {
	c.t.Helper()
	template := core.PodTemplateSpec{Labels: map[string]string{"app": name}, Spec: pauseSpec()}
	template.Spec.NodeSelector = selector
	set, err := c.AppsV1().DaemonSets("default").Create(c.t.Context(), &apps.DaemonSet{
		Name: name,
		Spec: apps.DaemonSetSpec{Selector: &meta.LabelSelector{MatchLabels: template.Labels}, Template: template},
	}, meta.CreateOptions{})
	require.NoError(c.t, err)
	return set
}

// requests returns what nodectl asks of the server while do runs.
func requests(t *testing.T, audit bed.Audit, do func()) bed.Events {
	t.Helper()
	mark, err := audit.Mark()
	require.NoError(t, err)
	do()
	events, err := audit.Since(mark)
	require.NoError(t, err)
	return events.From("nodectl")
}

func only(events bed.Events, verb, resource string) bed.Events {
	return events.Where(func(e bed.Event) bool { return e.Verb == verb && e.Resource == resource })
}

// refusePatchesOf has the server refuse any change to a Node's labels.
func (c cluster) refusePatchesOf(name string) {
	c.t.Helper()
	ctx, policies, named := c.t.Context(), c.AdmissionregistrationV1(), meta.ObjectMeta{Name: "freeze"}
	_, err := policies.ValidatingAdmissionPolicies().Create(ctx, &admission.ValidatingAdmissionPolicy{
		ObjectMeta: named,
		Spec: admission.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admission.MatchResources{ResourceRules: []admission.NamedRuleWithOperations{{ResourceNames: []string{name}, RuleWithOperations: nodeUpdates()}}},
			Validations:      []admission.Validation{{Expression: "object.metadata.labels == oldObject.metadata.labels", Message: "frozen by policy"}},
		},
	}, meta.CreateOptions{})
	require.NoError(c.t, err)
	_, err = policies.ValidatingAdmissionPolicyBindings().Create(ctx, &admission.ValidatingAdmissionPolicyBinding{
		ObjectMeta: named,
		Spec:       admission.ValidatingAdmissionPolicyBindingSpec{PolicyName: named.Name, ValidationActions: []admission.ValidationAction{admission.Deny}},
	}, meta.CreateOptions{})
	require.NoError(c.t, err)
	eventually(c.t, "the policy is in force", func() bool {
		_, err := c.tryLabel(name, "probe")
		return err != nil && strings.Contains(err.Error(), "frozen by policy")
	})
}

func nodeUpdates() admission.RuleWithOperations {
	return admission.RuleWithOperations{
		Operations: []admission.OperationType{admission.Update},
		APIGroups:  []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"},
	}
}

// tryLabel shows what the server would make of a new label.
func (c cluster) tryLabel(name, label string) (*core.Node, error) {
	return c.CoreV1().Nodes().Patch(c.t.Context(), name, types.MergePatchType, []byte(`{"metadata":{"labels":{"`+label+`":"x"}}}`), meta.PatchOptions{DryRun: []string{meta.DryRunAll}})
}
