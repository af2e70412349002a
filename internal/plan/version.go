package plan

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
)

// needsUpgrade reports whether any part of the host is older than the file says. It refuses downgrades and skipped minor versions.
func (b *builder) needsUpgrade(host *Host) (upgrade bool, err error) {
	wanted := b.cluster.Version()
	if wanted == "" || host.UseExistingK0s {
		return false, nil
	}
	for _, running := range filter(host.versions(), func(v string) bool { return v != wanted }) {
		from, err := version.ParseSemantic(running)
		if err != nil {
			return false, fmt.Errorf("its version is unknown: %w", err)
		}
		to, err := version.ParseSemantic(wanted)
		switch order := compareVersions(running, wanted); {
		case err != nil:
			return false, err
		case order > 0:
			return false, fmt.Errorf("it runs %s, and %s would be a downgrade", running, wanted)
		case to.Major() != from.Major() || to.Minor() > from.Minor()+1:
			return false, fmt.Errorf("it runs %s, and %s would skip a minor version: go to v%d.%d first", running, wanted, from.Major(), from.Minor()+1)
		case order < 0:
			upgrade = true
		}
	}
	return upgrade, nil
}

// compareVersions orders two versions. One that can't be parsed is equal to any other.
func compareVersions(a, b string) int {
	x, errX := version.ParseSemantic(a)
	y, errY := version.ParseSemantic(b)
	if errX != nil || errY != nil {
		return 0
	}
	order, _ := x.Compare(b)
	// A distribution numbers its own releases in the build part, which semver doesn't order.
	if p, q := x.BuildMetadata(), y.BuildMetadata(); order == 0 && p != "" && q != "" {
		return cmp.Or(cmp.Compare(len(p), len(q)), cmp.Compare(p, q))
	}
	return order
}

// behind reports whether a Node's kubelet is from an older Kubernetes than the file says.
func (b *builder) behind(node *corev1.Node) bool {
	running, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion)
	wanted, wantedErr := version.ParseGeneric(b.cluster.Version())
	return err == nil && wantedErr == nil && running.LessThan(wanted)
}

// noticeOldEtcd warns of an upgrade that may bring back removed members. etcd 3.6 reads the members from a second list,
// which older versions can leave out of date, and don't show. Kubernetes 1.34 is the first that comes with 3.6.
func (b *builder) noticeOldEtcd() {
	const firstThatRepairs = "3.5.26"
	old := b.controllers.Where(func(h *Host) bool {
		return Has[Upgrade](h) && compareVersions(h.Version, "v1.34.0-0") > 0 && compareVersions(h.Facts.Data.EtcdVersion, firstThatRepairs) < 0
	})
	if len(old) > 0 {
		b.notice("", "members that were removed from etcd %s can come back when it becomes 3.6: if this cluster was ever restored or lost its quorum, run etcd %s or a later 3.5 first",
			old[0].Facts.Data.EtcdVersion, firstThatRepairs)
	}
}

// checkUnreachedNodes reports the Nodes that stay at an older version because nodectl can't log in to them.
func (b *builder) checkUnreachedNodes() {
	for _, n := range b.Nodes {
		if !b.behind(n.Node) || n.Host != nil && (n.Host.Reachable() || n.Host.Reset || n.Host.UseExistingK0s) {
			continue
		}
		why := fmt.Errorf("it stays behind %s, because the file gives no way to log in to it: add a host entry with ssh, or upgrade it by hand", b.cluster.Version())
		if n.Covered() {
			b.fail(NodeSubject(n.Name), why)
		} else {
			b.notice(NodeSubject(n.Name), "%v", why)
		}
	}
}

// checkControlPlaneLeads keeps a kubelet from getting ahead of an API server.
func (b *builder) checkControlPlaneLeads() {
	const staysBehind = "this controller would stay at %s, behind the hosts in this run: upgrade it first"
	upgrading := b.Hosts.Any(Has[Upgrade])
	workersMove := b.Hosts.Any(func(h *Host) bool { return Has[Join](h) || Has[Upgrade](h) && !h.isController() })
	for _, host := range b.all {
		unreachable := host.isController() && host.Reachable() && !host.Reset && !host.Facts.Known()
		if Has[Upgrade](host) || Has[Remove](host) || !unreachable && !host.RunsControlPlane() {
			continue
		}
		switch behind, _ := b.needsUpgrade(host); {
		case upgrading && unreachable:
			b.refuseHost(host, errors.New("an upgrade needs every controller, and this one didn't answer"))
		case workersMove && behind:
			b.refuseHost(host, fmt.Errorf(staysBehind, host.Running()))
		}
	}
	for _, node := range b.snapshot.Nodes {
		host := b.owners[node.Name]
		if unseen := host == nil || !host.Facts.Known() && !Has[Remove](host); unseen && isControlPlane(node) && workersMove && b.behind(node) {
			b.Refuse(NodeSubject(node.Name), fmt.Errorf(staysBehind, node.Status.NodeInfo.KubeletVersion))
		}
	}
}
