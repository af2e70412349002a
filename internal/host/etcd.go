package host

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

// EtcdAccess says where a controller keeps the certificates for its etcd. A pair is a .crt and a .key.
type EtcdAccess struct {
	// Marker exists if the controller runs etcd.
	Marker               string
	CA                   string
	ClientPair, PeerPair string
}

// Etcd calls etcd from one controller.
type Etcd struct {
	*Snapshot
	Access EtcdAccess
}

// callEtcd uses etcd's HTTP API, which needs no etcdctl on the host. Reply is left alone where there is no etcd.
func callEtcd[T any](ctx context.Context, e Etcd, pair, address, body string) (reply T, err error) {
	out, err := e.Link.Run(ctx, remote.Command{Script: script("etcd"), Vars: Vars{
		"marker": e.Access.Marker, "ca": e.Access.CA, "pair": pair, "url": address, "body": body,
	}})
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

// ListEtcd lists the members, through the first of the controllers that can, and checks each one's health.
func ListEtcd(ctx context.Context, controllers []Etcd) plan.Etcd {
	failures := []error{errors.New("no controller could list etcd's members")}
	for _, asked := range controllers {
		list, err := callEtcd[etcdMembers](ctx, asked, asked.Access.ClientPair, localEtcd+"/v3/cluster/member/list", `{"linearizable":true}`)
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
func healthy(ctx context.Context, asked Etcd, controllers []Etcd, peer *url.URL) bool {
	type health struct {
		Health string `json:"health"`
	}
	if i := slices.IndexFunc(controllers, func(e Etcd) bool { return slices.Contains(e.Facts.Addresses, peer.Hostname()) }); i >= 0 {
		reply, err := callEtcd[health](ctx, controllers[i], controllers[i].Access.ClientPair, localEtcd+"/health", "")
		return err == nil && reply.Health == "true"
	}
	_, err := callEtcd[struct{}](ctx, asked, asked.Access.PeerPair, peer.JoinPath("version").String(), "")
	return err == nil
}

// Remove has a controller that stays take another out of etcd.
func (e Etcd) Remove(ctx context.Context, member plan.EtcdMember) error {
	_, err := callEtcd[struct{}](ctx, e, e.Access.ClientPair, localEtcd+"/v3/cluster/member/remove", fmt.Sprintf(`{"ID":%q}`, member.ID))
	return err
}
