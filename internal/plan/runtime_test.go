package plan_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

func TestAHostThatCannotMatchTheFileIsNotInstalled(t *testing.T) {
	cluster, facts := load(t, "spec: {kubeadm: {version: v1.34.3}, hosts: [{role: single, ssh: {address: a}}]}"), empty("a")
	facts.Block(plan.BlocksApply, errors.New("invalid config"))
	p := plan.Build(cluster, observe(cluster, nil, facts), plan.Options{})
	require.True(t, p.Refused)
	require.Contains(t, failures(p), "invalid config")
}
