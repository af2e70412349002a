package fleet

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const twoMembers = `{"members": [
	{"ID": "1", "name": "a", "peerURLs": ["https://192.0.2.1:2380"]}, {"ID": "2", "name": "b", "peerURLs": ["https://192.0.2.2:2380"]}]}`

// etcdOf observes two kubeadm controllers whose etcd gives these answers, and lists the members through the first n.
func etcdOf(t *testing.T, n int, answers ...func(remote.Command) (string, error)) plan.Etcd {
	cluster, err := loader.Load([]config.Source{{Name: "f", Data: []byte(`spec: {kubeadm: {version: v1.34.3, endpoint: api.test},
  hosts: [{role: controller, ssh: {address: 192.0.2.1}}, {role: controller, ssh: {address: 192.0.2.2}}]}`)}}, nil)
	require.NoError(t, err)
	f := New(cluster, nil, "")
	for i, entry := range cluster.Hosts {
		reply := replyOf("kubeadm\n", "apiserver\n", "kubeadm-etcd\n", fmt.Sprintf("addresses\n2: eth0 inet %s/24", entry.Address()))
		f.newLink = func(*remote.Dialer, config.Transport) host.Link { return &recording{reply: reply, answer: answers[i]} }
		require.Nil(t, f.Observe(t.Context(), entry, nil).Failure)
	}
	return f.Etcd(t.Context(), cluster.Hosts[:n])
}

func workingEtcd(command remote.Command) (string, error) {
	if strings.HasSuffix(command.Vars["url"], "/list") {
		return twoMembers, nil
	}
	return `{"health": "true"}`, nil
}

func TestEtcdThatSaysNothingIsUnknown(t *testing.T) {
	for _, reply := range []string{"", "{}"} {
		silent := func(remote.Command) (string, error) { return reply, nil }
		require.Error(t, etcdOf(t, 2, silent, silent).Err)

		etcd := etcdOf(t, 2, silent, workingEtcd)
		require.NoError(t, etcd.Err)
		require.Len(t, etcd.Members, 2)
		require.Equal(t, []bool{false, true}, []bool{etcd.Members[0].Healthy, etcd.Members[1].Healthy})
	}
}

func TestEtcdWithoutQuorumStillListsItsMembers(t *testing.T) {
	noQuorum := func(command remote.Command) (string, error) {
		if command.Vars["body"] == `{"linearizable":false}` {
			return twoMembers, nil
		}
		return "", errors.New("timed out")
	}
	etcd := etcdOf(t, 2, noQuorum, noQuorum)
	require.ErrorContains(t, etcd.Err, "no quorum")
	require.Len(t, etcd.Members, 2)
}

func TestMemberOnAReachedHostIsJudgedByItsOwnHealth(t *testing.T) {
	etcd := etcdOf(t, 1, workingEtcd, func(remote.Command) (string, error) { return `{"health": "false"}`, nil })
	require.Equal(t, []bool{true, false}, []bool{etcd.Members[0].Healthy, etcd.Members[1].Healthy})
}

func TestOnlyAnExternalStoreMeansNoEtcd(t *testing.T) {
	k0sFile, k0sReply := fmt.Sprintf(controllerFile, customNetwork, ""), fixture(t, "k0s-controller")
	for name, c := range map[string]struct {
		file, reply string
		external    bool
	}{
		"kubeadm, external":       {kubeadmFile("controller", ""), replyOf("kubeadm\n", "apiserver\n"), true},
		"kubeadm, etcd.yaml gone": {kubeadmFile("controller", ""), replyOf("kubeadm\n", "apiserver\n", "kubeadm-etcd\n"), false},
		"kubeadm, no manifests":   {kubeadmFile("controller", ""), replyOf("kubeadm-keys\n"), false},
		"k0s, kine":               {k0sFile, strings.Replace(k0sReply, "  storage:\n", "  storage:\n    type: kine\n", 1), true},
		"k0s, etcd's data gone":   {k0sFile, k0sReply, false},
	} {
		h, link := observe(t, c.file, c.reply)
		link.answer = func(remote.Command) (string, error) { return "", nil }
		etcd := h.fleet.Etcd(t.Context(), []*config.Host{h.Host})
		require.Empty(t, etcd.Members, name)
		require.Equal(t, c.external, etcd.Err == nil, name)
	}
}
