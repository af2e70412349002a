package importer

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEksctl(t *testing.T) {
	require.Equal(t, Result{YAML: []byte(header + `
    - name: batch
      selector: alpha.eksctl.io/nodegroup-name=batch
      allowEmpty: true
      labels:
        apply:
          - spot=true
          - tier=batch
      taints:
        apply:
          - bare:NoExecute
          - batch=yes:NoSchedule
          - slow:PreferNoSchedule
    - name: web
      selector: eks.amazonaws.com/nodegroup=web
      labels:
        apply:
          - release=1.10
      taints:
        apply:
          - public=true:NoSchedule
`)}, imported(t, sample(t, "eksctl.yaml")))
}

func TestEksctlNamesWhatItLeavesOut(t *testing.T) {
	for group, want := range map[string]string{
		`{name: b, labels: {k: 1.10}}`:                              `"b": left out label "k"`,
		`{name: b, labels: {k: 010}}`:                               `"b": left out label "k"`,
		`{name: b, labels: {k: "${TIER}"}}`:                         `"b": left out a label`,
		`{name: b, labels: {k: y}}`:                                 "put it in quotes",
		`{name: b, taints: [{key: k}]}`:                             "has no effect",
		`{name: b, overrideBootstrapCommand: "x --node-labels=k="}`: "overrideBootstrapCommand",
		`{name: b, kubeletExtraConfig: {registerWithTaints: [{}]}}`: "registerWithTaints",
		`{labels: {k: v}}`:                                          "has no name",
	} {
		result := imported(t, "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nnodeGroups: [{name: a}, "+group+"]")
		require.Contains(t, warnings(result), want)
		require.NotContains(t, string(result.YAML), "apply:")
	}
}
