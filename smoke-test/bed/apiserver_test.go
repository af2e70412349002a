//go:build linux

package bed

import (
	"testing"

	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func TestAPIServer(t *testing.T) {
	ctx := t.Context()
	s, err := StartAPIServer(ctx)
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Stop()) }()
	createNodeAs := func(user User) error {
		config, err := clientcmd.BuildConfigFromFlags("", user.Kubeconfig)
		require.NoError(t, err)
		config.UserAgent = "probe/1"
		_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().Create(ctx, NewNode("new"), meta.CreateOptions{})
		return err
	}

	mark, err := s.Audit.Mark()
	require.NoError(t, err)
	_, err = s.SeedNodes(ctx, 40)
	require.NoError(t, err)
	_, err = s.Client.CoreV1().ServiceAccounts("default").
		Create(ctx, &core.ServiceAccount{Name: "robot"}, meta.CreateOptions{})
	require.NoError(t, err)
	robot, err := s.ServiceAccount(ctx, "default", "robot")
	require.NoError(t, err)

	require.NoError(t, createNodeAs(s.Tool))
	require.True(t, apierrors.IsForbidden(createNodeAs(s.Users[0])))
	require.True(t, apierrors.IsForbidden(createNodeAs(robot)))

	events, err := s.Audit.Since(mark)
	require.NoError(t, err)
	require.Len(t, events, 3)
	require.Equal(t, events, events.From("probe/").Writes())
	require.Equal(t, Event{
		Verb: "create", Resource: "nodes", Name: "new", URI: "/api/v1/nodes", User: "tool", UserAgent: "probe/1", Code: 201,
	}, events[0])
	require.Equal(t, []string{"alice", robot.Name}, []string{events[1].User, events[2].User})

	require.NoError(t, s.Restart(ctx))
	nodes, err := s.Client.CoreV1().Nodes().List(ctx, meta.ListOptions{})
	require.NoError(t, err)
	require.Len(t, nodes.Items, 41)
}
