//go:build linux

package smoke

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWrongClusterGetsNoWrite(t *testing.T) {
	s := newServer(t, "prod-1")
	s.writeFile("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: env}, data: {env: staging}}")
	s.write(`spec: {manifests: [map.yaml], groups: [{name: all, nodes: ["*"], taints: ["staging:NoSchedule"]}], hosts: [{hostname: staging-1}]}`)
	require.Empty(t, requests(t, s.Audit, func() {
		s.fails(words("apply --yes"), "this may be the wrong cluster")
		s.fails(words("watch --yes --timeout 10s"), "this may be the wrong cluster")
	}).Writes())
}

func TestTakeOverAfterARename(t *testing.T) {
	s := newServer(t, "a")
	s.write(`{metadata: {name: old}, spec: {hosts: [{hostname: a, labels: [kept=1, dropped=1]}]}}`)
	s.ok("apply")
	s.write(`{metadata: {name: new}, spec: {hosts: [{hostname: a, labels: [kept=1]}]}}`)
	require.Contains(t, s.ok("apply", "--prune").stdout, "--take-over")
	require.Contains(t, s.ok("status").stderr, "--take-over")

	require.Contains(t, s.exits(2, words("plan --detailed-exitcode --take-over old")...).stdout, "~ take over from file old: label dropped, label kept\n")
	s.fails(words("apply --take-over old"), "takes over another file's keys on 1 Node", "--yes")
	s.ok(words("apply --take-over old --prune --yes")...)
	require.Equal(t, map[string]string{"kept": "1"}, s.api.labels("a"))
	require.NotContains(t, s.api.node("a").Annotations, "record.nodectl/old")
	s.settled("--take-over", "old", "--prune")
	s.fails(words("apply --take-over typo --yes"), "no Node has a record of typo")
}

func TestStatusOfNodesThatCannotBeRead(t *testing.T) {
	s := newServer(t, "a")
	s.write(`spec: {hosts: [{hostname: a, labels: [k=v]}]}`)
	s.restrict("get")
	require.Regexp(t, `(?m)^a .* unknown$`, s.fails(words("status"), "forbidden").stdout)
	require.NotContains(t, s.fails(words("status other"), "forbidden").stderr, "no Node or host is named")
}
