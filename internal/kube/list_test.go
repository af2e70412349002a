package kube

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// twoPages serves the Nodes a and b, one a page. The first requests for the second page find that the list has expired.
func twoPages(t *testing.T, expiries int32) *Client {
	var asked atomic.Int32
	return clientOf(t, "{}", func(w http.ResponseWriter, r *http.Request) {
		page := corev1.NodeList{APIVersion: "v1", Kind: "NodeList"}
		switch {
		case !r.URL.Query().Has("continue"):
			page.Continue, page.Items = "more", []corev1.Node{*nodeNamed("a")}
		case asked.Add(1) <= expiries:
			replyError(w, apierrors.NewResourceExpired("too old"))
			return
		default:
			page.Items = []corev1.Node{*nodeNamed("b")}
		}
		replyWith(w, http.StatusOK, page)
	})
}

func TestAnExpiredListStartsAgain(t *testing.T) {
	nodes, err := twoPages(t, listTries-1).Nodes(t.Context())
	require.NoError(t, err)
	require.Len(t, nodes, 2)
	require.Equal(t, []string{"a", "b"}, []string{nodes[0].Name, nodes[1].Name})

	nodes, err = twoPages(t, listTries).Nodes(t.Context())
	require.ErrorContains(t, err, "too old")
	require.Empty(t, nodes, "part of a list is never returned")
}
