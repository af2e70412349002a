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
		steps(plan.ClearOldInstalls, oneByOne, endRun),
		steps(plan.RemoveLostHosts, oneByOne, endRun),
		steps(plan.StageHosts, together, goOn),
		steps(plan.HooksBefore, together, goOn),
		steps(plan.Initialise, oneByOne, endRun),
		steps(plan.RollControllers, oneByOne, endRun),
		{"apply manifests", (*run).applyManifests},
		steps(plan.JoinControllers, oneByOne, endPhase),
		steps(plan.RollWorkers, inWindow, endRun),
		steps(plan.JoinNodes, together, goOn),
		steps(plan.WaitUntilReady, together, goOn),
		{"wait for manifests", (*run).awaitManifests},
		{"prune manifests", (*run).pruneManifests},
		steps(plan.RemoveWorkers, inWindow, endRun),
		steps(plan.RemoveControllers, oneByOne, endRun),
		steps(plan.WipeWorkers, together, endRun),
		steps(plan.WipeControllers, together, goOn),
		{"verify", (*run).verify},
		steps(plan.HooksAfter, together, goOn),
	}
}

// How many hosts a phase works on at a time.
func together(r *run) int { return r.Concurrency }
func inWindow(r *run) int { return r.plan.WorkerWindow }
func oneByOne(*run) int   { return 1 }

// onFailure is what one host's failure means for the others.
type onFailure uint8

const (
	goOn onFailure = iota
	// endPhase starts no more hosts in this phase.
	endPhase
	// endRun also skips all later phases.
	endRun
)
