// Package phase observes a cluster, and carries out a plan. It decides nothing: every rule is in package plan.
package phase

import (
	"context"

	"github.com/nodectl/nodectl/internal/plan"
)

// phase is one part of a run. An error from it ends the run; the failure of one host or Node need not.
type phase struct {
	title string
	run   func(*run, context.Context) error
}

// workflow is every run, in order. A phase for which the plan has nothing is passed over.
//
// Labels come first, so that they never wait for an upgrade. The control plane is always ahead of the kubelets.
// Hosts leave after others have joined. Controllers are wiped last, so that an interrupted reset still finds its cluster.
func workflow() []phase {
	return []phase{
		{"lock hosts", (*run).lockHosts},
		steps(plan.ConnectHooks, together, goOn),
		steps(plan.WriteFlags, together, goOn),
		{"patch Nodes", (*run).patchNodes},
		steps(plan.SaveBackup, oneByOne, endRun),
		steps(plan.ReplaceExpiredCertificates, oneByOne, endRun),
		steps(plan.ClearOldInstalls, oneByOne, endRun),
		steps(plan.RemoveLostHosts, oneByOne, endRun),
		steps(plan.StageHosts, together, goOn),
		steps(plan.HooksBefore, together, goOn),
		steps(plan.PrepareHosts, together, goOn),
		steps(plan.SetUpEndpoint, together, goOn),
		steps(plan.StopControllers, together, endRun),
		steps(plan.Initialise, oneByOne, endRun),
		steps(plan.DeleteOldNodes, oneByOne, endRun),
		steps(plan.RejoinControllers, oneByOne, endRun),
		steps(plan.CheckUpgrades, together, goOn),
		steps(plan.BeginMaintenance, oneByOne, endRun),
		steps(plan.RollControllers, oneByOne, endRun),
		steps(plan.StoreSettings, oneByOne, endRun),
		steps(plan.BootstrapKubelets, together, goOn),
		{"apply manifests", (*run).applyManifests},
		steps(plan.JoinControllers, oneByOne, endPhase),
		steps(plan.RollWorkers, inWindow, endRun),
		steps(plan.JoinNodes, together, goOn),
		steps(plan.WaitUntilReady, together, goOn),
		steps(plan.PatchRestoredNodes, oneByOne, goOn),
		{"wait for manifests", (*run).awaitManifests},
		{"prune manifests", (*run).pruneManifests},
		steps(plan.FinishMaintenance, together, goOn),
		steps(plan.FinishReboots, together, goOn),
		steps(plan.RemoveWorkers, inWindow, endRun),
		steps(plan.RemoveControllers, oneByOne, endRun),
		steps(plan.WipeWorkers, together, endRun),
		steps(plan.WipeControllers, together, goOn),
		steps(plan.CleanUpEndpoint, together, goOn),
		{"verify", (*run).verify},
		steps(plan.HooksAfter, together, goOn),
	}
}

// How a phase's hosts take their turns.
func together(r *run, phase plan.Phase) []plan.Wave {
	return []plan.Wave{{Hosts: r.plan.In(phase), Window: r.Concurrency}}
}
func oneByOne(r *run, phase plan.Phase) []plan.Wave {
	return []plan.Wave{{Hosts: r.plan.In(phase), Window: 1}}
}
func inWindow(r *run, phase plan.Phase) []plan.Wave { return r.plan.Waves(phase) }

// onFailure is what one host's failure means for the others.
type onFailure uint8

const (
	goOn onFailure = iota
	// endPhase starts no more hosts in this phase.
	endPhase
	// endRun also skips all later phases.
	endRun
)
