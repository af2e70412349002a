//go:build linux

package smoke

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOwnImportedKeys(t *testing.T) {
	s := newServer(t, "a")
	s.api.patch("a", `{"metadata": {"labels": {"kept": "1", "dropped": "1"}, "annotations": {"note": "x"}},
		"spec": {"taints": [{"key": "only", "value": "db", "effect": "NoExecute"}]}}`)
	imported := s.ok("import").stdout
	require.Contains(t, imported, "nodectl apply --own")
	s.writeFile("cluster.yaml", imported)
	s.fails(words("apply --own"), "--own needs metadata.name")
	s.api.patch("a", `{"metadata": {"labels": {"foreign": "1"}}}`)

	const short = `{metadata: {name: f}, spec: {hosts: [{hostname: a, labels: [kept=1]}]}}`
	s.write(short)
	s.settled("--prune")

	s.writeFile("cluster.yaml", imported+"metadata: {name: f}\n")
	s.settled()
	require.Contains(t, s.exits(2, words("plan --own --detailed-exitcode")...).stdout, "~ own label dropped, label kept, taint only:NoExecute, annotation note\n")
	require.Len(t, requests(t, s.Audit, func() { s.ok("apply", "--own") }).Writes(), 1)
	require.Contains(t, s.api.node("a").Annotations["record.nodectl/f"], `{"version":1,`)
	s.settled()
	s.settled("--own")

	s.write(short)
	s.ok(words("apply --prune --yes")...)
	require.Equal(t, map[string]string{"kept": "1", "foreign": "1"}, s.api.labels("a"))
	require.NotContains(t, s.api.taints("a"), "only=db:NoExecute")
	require.NotContains(t, s.api.node("a").Annotations, "note")
}
