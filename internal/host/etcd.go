package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const localEtcd = "https://127.0.0.1:2379"

// EtcdAccess says how a controller reaches its own etcd. A pair is the path of a .crt and a .key, without the ending.
type EtcdAccess struct {
	// External is set only if the controller is known to keep the cluster's data elsewhere.
	External             bool
	CA                   string
	ClientPair, PeerPair string
}

// Etcd calls etcd from one host.
type Etcd struct {
	*Snapshot
	Access EtcdAccess
}

// ask calls etcd's HTTP API, which needs no etcdctl on the host.
func (e Etcd) ask[T any](ctx context.Context, pair, address, body string) (reply T, err error) {
	out, err := e.Link.Run(ctx, remote.Command{Script: script("etcd"), Vars: Vars{"ca": e.Access.CA, "pair": pair, "url": address, "body": body}})
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(out, &reply); err != nil {
		return reply, fmt.Errorf("reading etcd's reply: %w", err)
	}
	return reply, nil
}

type etcdMember struct {
	ID       string   `json:"ID"`
	Name     string   `json:"name"`
	PeerURLs []string `json:"peerURLs"`
}

// ListEtcd lists etcd's members through the first of the controllers that can, and checks each member's health.
// reached holds all the hosts that answered. Without a quorum it returns both an error and one member's own list.
func ListEtcd(ctx context.Context, controllers, reached []Etcd) plan.Etcd {
	local := slices.DeleteFunc(slices.Clone(controllers), func(e Etcd) bool { return e.Access.External })
	if len(local) == 0 && len(controllers) > 0 {
		return plan.Etcd{}
	}
	failures := []error{errors.New("no controller could list etcd's members")}
	for _, asked := range local {
		members, err := asked.list(ctx, true, reached)
		if err == nil {
			return plan.Etcd{Members: members}
		}
		failures = append(failures, fmt.Errorf("%s: %w", asked.Name, err))
	}
	for _, asked := range local {
		if members, err := asked.list(ctx, false, reached); err == nil {
			failures[0] = errors.New("etcd has no quorum")
			return plan.Etcd{Members: members, Err: errors.Join(failures...)}
		}
	}
	return plan.Etcd{Err: errors.Join(failures...)}
}

// list returns the members. A linearizable list needs a quorum, and any other may be out of date.
func (e Etcd) list(ctx context.Context, linearizable bool, reached []Etcd) ([]plan.EtcdMember, error) {
	reply, err := e.ask[struct{ Members []etcdMember }](ctx, e.Access.ClientPair,
		localEtcd+"/v3/cluster/member/list", fmt.Sprintf(`{"linearizable":%t}`, linearizable))
	if err != nil {
		return nil, err
	}
	if len(reply.Members) == 0 {
		return nil, errors.New("etcd's reply lists no members")
	}
	members := make([]plan.EtcdMember, len(reply.Members))
	var checks sync.WaitGroup
	for i, listed := range reply.Members {
		checks.Go(func() {
			members[i] = plan.EtcdMember{ID: listed.ID, Name: listed.Name, Address: listed.address(), Healthy: e.healthy(ctx, listed, reached)}
		})
	}
	checks.Wait()
	return members, nil
}

// peer returns the member's address for other members. It is never nil.
func (m etcdMember) peer() *url.URL {
	for _, address := range m.PeerURLs {
		if peer, err := url.Parse(address); err == nil {
			return peer
		}
	}
	return &url.URL{}
}

func (m etcdMember) address() string { return config.CanonicalAddress(m.peer().Hostname()) }

// healthy asks a member on its own host. If that host didn't answer, the member is healthy if it answers its peers.
func (e Etcd) healthy(ctx context.Context, member etcdMember, reached []Etcd) bool {
	address := member.address()
	for _, own := range reached {
		// A host's addresses are read only if the file provisions.
		unlisted := net.ParseIP(address) == nil || own.Facts.Controller && len(own.Facts.Addresses) == 0
		byName := unlisted && (strings.EqualFold(address, config.CanonicalAddress(own.Address())) || strings.EqualFold(member.Name, own.Facts.NodeName))
		if byName || slices.Contains(own.Facts.Addresses, address) {
			reply, err := own.ask[struct{ Health string }](ctx, own.Access.ClientPair, localEtcd+"/health", "")
			return err == nil && reply.Health == "true"
		}
	}
	_, err := e.ask[struct{}](ctx, e.Access.PeerPair, member.peer().JoinPath("version").String(), "")
	return err == nil
}

// Remove removes a member from etcd. The host that it is called on must stay a member.
func (e Etcd) Remove(ctx context.Context, member plan.EtcdMember) error {
	_, err := e.ask[struct{}](ctx, e.Access.ClientPair, localEtcd+"/v3/cluster/member/remove", fmt.Sprintf(`{"ID":%q}`, member.ID))
	return err
}
