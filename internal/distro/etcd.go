package distro

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const localEtcd = "https://127.0.0.1:2379"

// etcdAccess is where a controller keeps what it takes to talk to its etcd. A pair is a .crt and a .key.
type etcdAccess struct {
	// marker exists if the controller runs etcd.
	marker               string
	ca                   string
	clientPair, peerPair string
}

// callEtcd uses etcd's HTTP API, which needs no etcdctl on the host. Reply is left alone where there is no etcd.
func callEtcd[T any](ctx context.Context, m *Machine, pair, address, body string) (reply T, err error) {
	access := m.etcd()
	out, err := m.shell.Run(ctx, remote.Command{Script: script("etcd"), Args: []string{access.marker, access.ca, pair, address, body}})
	if err == nil && len(out) > 0 {
		err = json.Unmarshal(out, &reply)
	}
	return reply, err
}

type etcdMembers struct {
	Members []struct {
		ID       string   `json:"ID"`
		Name     string   `json:"name"`
		PeerURLs []string `json:"peerURLs"`
	} `json:"members"`
}

// Etcd lists the members, through the first of the controllers that can, and checks each one's health.
func Etcd(ctx context.Context, controllers []*Machine) plan.Etcd {
	failures := []error{errors.New("no controller could list etcd's members")}
	for _, asked := range controllers {
		list, err := callEtcd[etcdMembers](ctx, asked, asked.etcd().clientPair, localEtcd+"/v3/cluster/member/list", `{"linearizable":true}`)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", asked.Name, err))
			continue
		}
		members := make([]plan.EtcdMember, len(list.Members))
		var checks sync.WaitGroup
		for i, listed := range list.Members {
			peer := &url.URL{}
			if len(listed.PeerURLs) > 0 {
				if parsed, err := url.Parse(listed.PeerURLs[0]); err == nil {
					peer = parsed
				}
			}
			checks.Go(func() {
				members[i] = plan.EtcdMember{ID: listed.ID, Name: listed.Name, Address: peer.Hostname(), Healthy: healthy(ctx, asked, controllers, peer)}
			})
		}
		checks.Wait()
		return plan.Etcd{Members: members}
	}
	return plan.Etcd{Err: errors.Join(failures...)}
}

// healthy asks a member on its own host. One on a host that is out of reach counts if it answers its peers.
func healthy(ctx context.Context, asked *Machine, controllers []*Machine, peer *url.URL) bool {
	type health struct {
		Health string `json:"health"`
	}
	if i := slices.IndexFunc(controllers, func(m *Machine) bool { return slices.Contains(m.Facts.Addresses, peer.Hostname()) }); i >= 0 {
		reply, err := callEtcd[health](ctx, controllers[i], controllers[i].etcd().clientPair, localEtcd+"/health", "")
		return err == nil && reply.Health == "true"
	}
	_, err := callEtcd[struct{}](ctx, asked, asked.etcd().peerPair, peer.JoinPath("version").String(), "")
	return err == nil
}

// RemoveEtcdMember has a controller that stays take another out of etcd.
func (m *Machine) RemoveEtcdMember(ctx context.Context, member plan.EtcdMember) error {
	_, err := callEtcd[struct{}](ctx, m, m.etcd().clientPair, localEtcd+"/v3/cluster/member/remove", fmt.Sprintf(`{"ID":%q}`, member.ID))
	return err
}
