package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestThePlanShowsValuesButNoSecrets(t *testing.T) {
	const file = "spec: {kubeadm: {version: v1.34.3}, hosts: [{role: single, ssh: {address: a}, installFlags: [--x=$TOKEN]}]}"
	cluster, err := loader.Load([]config.Source{{Name: "f", Data: []byte(file)}}, config.Environ{"TOKEN": "s3cret", "UNUSED": "110"})
	require.NoError(t, err)
	snapshot := running(cluster, "v1.34.3")
	snapshot.Hosts[cluster.Hosts[0]].Settings = []plan.Setting{
		{Name: "maxPods", Old: "110", New: "50"},
		{Name: "--v", New: "2"},
		{Name: "--x", Old: "earlier", New: "is-s3cret"},
		{Name: "password", Old: "a", New: "b", Secret: true},
		{Name: "policy", Old: "a\nb\n", New: "a\nc"},
	}
	var shown []string
	for _, line := range plan.Build(cluster, snapshot, plan.Options{}).Hosts[0].Steps[1].Lines {
		shown = append(shown, fmt.Sprint(line.Text, line.Diff))
	}
	require.Equal(t, []string{
		"restart[]", "maxPods: 110 -> 50[]", "--v: (not set) -> 2[]", "--x: (hidden)[]", "password: (hidden)[]", "policy[@@ -1,2 +1,2 @@  a -b +c]",
	}, shown)
}

func TestOnlySmallTextIsDiffed(t *testing.T) {
	require.Empty(t, plan.Diff("a\n", "a\n"))
	require.Empty(t, plan.Diff("a\n", "\x00\n"))
	require.Empty(t, plan.Diff("a\n", fmt.Sprintf("%70000d\n", 1)))
}

func TestWhatLooksSecret(t *testing.T) {
	for text, secret := range map[string]bool{
		"config spec.storage.kine.dataSource": true, `{"values":"a: b"}`: true, "https://me:pw@proxy.test": true, "--own-token=x": true,
		"--enable-bootstrap-token-auth=true": false, `{"values":{"maxPods":20}}`: false, "maxPods": false,
	} {
		require.Equal(t, secret, plan.LooksSecret(text), text)
	}
}
