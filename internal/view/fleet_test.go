package view

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/plan"
)

func TestUnknownDriftIsNeverShownAsNone(t *testing.T) {
	const oneHost = "spec: {hosts: [{hostname: a}]}"
	a, b := corev1.Node{Name: "a"}, corev1.Node{Name: "b"}
	damaged, gated := a, plan.With(&a, plan.Change{Key: plan.Gate(), Op: plan.Add})
	damaged.Annotations = map[string]string{"nodectl/record": "{"}
	for want, c := range map[string]struct {
		file     string
		observed plan.Snapshot
	}{
		"none":              {oneHost, plan.Snapshot{Nodes: []*corev1.Node{&a}}},
		"unknown":           {oneHost, plan.Snapshot{NodesErr: errors.New("forbidden")}},
		"unreadable record": {oneHost, plan.Snapshot{Nodes: []*corev1.Node{&damaged}}},
		"joining":           {oneHost, plan.Snapshot{Nodes: []*corev1.Node{gated}}},
		"not checked":       {"spec: {k0s: {}, hosts: [{role: controller, ssh: {address: c}}]}", plan.Snapshot{}},
		"error, 1 withheld key": {
			"spec: {groups: [{name: g, nodes: [b], labels: [k=1]}], hosts: [{hostname: a}, {ssh: {address: alias}, labels: [k=2]}]}",
			plan.Snapshot{Nodes: []*corev1.Node{&a, &b}},
		},
	} {
		t.Run(want, func(t *testing.T) {
			cluster, err := loader.Load([]config.Source{{Name: "cluster.yaml", Data: []byte(c.file)}}, nil)
			require.NoError(t, err)
			rows := Fleet(plan.Build(cluster, c.observed, plan.Options{APIOnly: true}), c.observed)
			require.Equal(t, want, rows[len(rows)-1].Drift)
		})
	}
}
