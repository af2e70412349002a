package plan_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/plan"
)

func TestSettingsAreStoredOnceAllControllersHaveThem(t *testing.T) {
	const file = `spec: {kubeadm: {version: %s, endpoint: api.test}, hosts: [
		  {role: controller, ssh: {address: a}}, {role: controller, ssh: {address: b}}, {role: worker, ssh: {address: c}}]}`
	changed := []plan.Setting{{Name: "maxPods", New: "50", AfterUpgrade: true}}
	build := func(version string, stored plan.Stored, limit ...string) *plan.Plan {
		cluster := load(t, fmt.Sprintf(file, version))
		snapshot := running(cluster, "v1.34.3")
		snapshot.Stored, snapshot.Hosts[cluster.Hosts[0]].Settings = stored, changed
		return plan.Build(cluster, snapshot, plan.Options{Limit: limit})
	}
	kinds := func(h *plan.Host) (all []string) {
		for _, step := range h.Steps {
			all = append(all, step.Kind)
		}
		return all
	}

	p := build("v1.34.3", plan.Stored{Settings: changed})
	require.Equal(t, []string{"stage", "restart"}, kinds(p.Hosts[0]))
	require.Equal(t, []string{"stage", "store"}, kinds(p.Hosts[1]))
	require.Contains(t, p.Consent(), "changes the cluster's stored settings through 1 host")

	require.Equal(t, []string{"stage", "upgrade", "restart"}, kinds(build("v1.34.4", plan.Stored{}).Hosts[0]))
	require.Equal(t, []string{"stage", "upgrade"}, kinds(build("v1.34.4", plan.Stored{}).Hosts[2]))
	require.Empty(t, taking[plan.Store](build("v1.34.3", plan.Stored{Settings: changed}, "a")))
	require.Contains(t, failures(build("v1.34.4", plan.Stored{Settings: changed}, "a")), "would get the cluster's old settings")
	require.True(t, build("v1.34.3", plan.Stored{Refused: []error{errors.New("no")}}).Refused)
	require.Contains(t, failures(build("v1.34.3", plan.Stored{Err: errors.New("forbidden")})), "forbidden")
}
