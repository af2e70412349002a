package kube

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDeleteSystemSecrets(t *testing.T) {
	var mu sync.Mutex
	owners := map[string][]metav1.OwnerReference{
		"certs":     {{Kind: "Secret", Name: "token"}, {Kind: "ConfigMap", Name: "unrelated"}},
		"token":     nil,
		"unrelated": nil,
		"protected": nil,
	}
	client := clientOf(t, "{}", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		name := strings.TrimPrefix(r.URL.Path, "/api/v1/namespaces/kube-system/secrets/")
		references, found := owners[name]
		switch {
		case !found:
			replyCode(w, http.StatusNotFound)
			return
		case r.Method == http.MethodDelete && name == "protected":
			replyCode(w, http.StatusForbidden)
			return
		case r.Method == http.MethodDelete:
			delete(owners, name)
		}
		replyWith(w, http.StatusOK, corev1.Secret{
			APIVersion: "v1", Kind: "Secret", Name: name, OwnerReferences: references,
		})
	})
	require.NoError(t, client.DeleteSystemSecrets(t.Context(), []string{"already-gone"}))
	require.True(t, Forbidden(client.DeleteSystemSecrets(t.Context(), []string{"protected", "certs"})))
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, map[string][]metav1.OwnerReference{"unrelated": nil, "protected": nil}, owners, "one failure doesn't stop the rest")
}
