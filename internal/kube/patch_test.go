package kube

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// oneNode serves get and patch for one Node, and checks resource versions as an API server does.
type oneNode struct {
	*Client
	mu sync.Mutex
	// node is nil once it is deleted.
	node *corev1.Node
}

func newOneNode(t *testing.T) *oneNode {
	s := &oneNode{node: nodeNamed("a")}
	s.Client = clientOf(t, "{}", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.node == nil {
			replyCode(w, http.StatusNotFound)
			return
		}
		if r.Method == http.MethodPatch {
			patched := &corev1.Node{}
			patch, readErr := io.ReadAll(r.Body)
			old, marshalErr := json.Marshal(s.node)
			text, patchErr := strategicpatch.StrategicMergePatch(old, patch, patched)
			assert.NoError(t, errors.Join(readErr, marshalErr, patchErr, json.Unmarshal(text, patched)))
			if patched.ResourceVersion != s.node.ResourceVersion {
				replyCode(w, http.StatusConflict)
				return
			}
			patched.ResourceVersion += "1"
			s.node = patched
		}
		replyWith(w, http.StatusOK, s.node)
	})
	return s
}

// write changes the Node as another writer would.
func (s *oneNode) write(change func(*corev1.Node)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.node.ResourceVersion += "1"
	change(s.node)
}

func (s *oneNode) read() *corev1.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.node.DeepCopy()
}

func noSchedule(name string) *plan.Change {
	return &plan.Change{Kind: config.Taint, Name: name, Effect: "NoSchedule", Op: plan.Add}
}

func withTaint(name string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: name, Effect: corev1.TaintEffectNoSchedule})
	}
}

func addOurTaint(node *corev1.Node) (*corev1.Node, error) {
	return plan.With(node, *noSchedule("ours")), nil
}

func taintKeys(node *corev1.Node) (keys []string) {
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	return keys
}

func TestEditKeepsAnotherWritersChange(t *testing.T) {
	s := newOneNode(t)
	stale := s.read()
	s.write(withTaint("theirs"))
	reply, err := s.Edit(t.Context(), stale, addOurTaint)
	require.NoError(t, err)
	require.Equal(t, []string{"theirs", "ours"}, taintKeys(s.read()))
	require.Equal(t, s.read().ResourceVersion, reply.ResourceVersion)
}

func TestEditLeavesADeletedOrReplacedNodeAlone(t *testing.T) {
	s := newOneNode(t)
	planned := s.read()
	s.write(func(node *corev1.Node) { node.UID = "second" })
	_, err := s.Edit(t.Context(), planned, addOurTaint)
	require.ErrorIs(t, err, ErrNodeGone)
	require.Empty(t, s.read().Spec.Taints)

	s.write(func(*corev1.Node) { s.node = nil })
	_, err = s.Edit(t.Context(), planned, addOurTaint)
	require.ErrorIs(t, err, ErrNodeGone)
}

func TestUncordonUndoesOnlyWhatCordonDid(t *testing.T) {
	for name, theirs := range map[string]func(*corev1.Node){
		"nothing":        func(*corev1.Node) {},
		"a cordon":       func(node *corev1.Node) { node.Spec.Unschedulable = true },
		"the same taint": withTaint("evict"),
		"another taint":  withTaint("theirs"),
		"an annotation":  func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, "theirs", "1") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newOneNode(t)
			stale := s.read()
			s.write(theirs)
			before := s.read()

			_, err := s.Cordon(t.Context(), stale, true, noSchedule("evict"))
			require.NoError(t, err)
			cordoned := s.read()
			require.True(t, cordoned.Spec.Unschedulable)
			require.Contains(t, taintKeys(cordoned), "evict")

			// A later run knows only what is on the Node.
			_, err = s.Cordon(t.Context(), cordoned, true, noSchedule("evict"))
			require.NoError(t, err)
			require.Equal(t, cordoned, s.read(), "a second cordon writes nothing")
			_, err = s.Uncordon(t.Context(), cordoned)
			require.NoError(t, err)
			after := s.read()
			require.Equal(t, before.Spec.Unschedulable, after.Spec.Unschedulable)
			require.Equal(t, taintKeys(before), taintKeys(after))
			require.Len(t, after.Annotations, len(before.Annotations))
		})
	}
}
