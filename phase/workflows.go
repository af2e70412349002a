// Package phase runs nodectl's workflows. Each is one list of phases, and data
// flows one way through them: observe, plan, then execute and verify.
package phase

// Connect finds the cluster's API.
func Connect() []Phase {
	return []Phase{
		{"observe", (*Run).observe},
		{"connect", (*Run).requireAPI},
	}
}

// Survey plans an apply. It changes nothing.
func Survey() []Phase {
	return []Phase{
		{"observe", (*Run).observe},
		{"plan", (*Run).planApply},
	}
}

// Assess adds to a plan what it would do to the cluster's other objects. It changes nothing.
func Assess() []Phase {
	return []Phase{
		{"compare manifests", (*Run).compareManifests},
		{"assess impact", (*Run).assessImpact},
	}
}

// Apply carries out a plan. Labels come first, so that they never wait for an
// upgrade, and the control plane is always ahead of the kubelets.
func Apply() []Phase {
	return []Phase{
		{"lock hosts", (*Run).lock},
		{"run hooks", (*Run).hooksOnConnect},
		{"write flags", (*Run).writeFlags},
		{"patch Nodes", (*Run).patchNodes},
		{"clear old installs", (*Run).clearOldInstalls},
		{"remove lost hosts", (*Run).removeLost},
		{"stage", (*Run).stage},
		{"run hooks", (*Run).hooksBefore},
		{"initialise", (*Run).initialise},
		{"roll controllers", (*Run).rollControllers},
		{"apply manifests", (*Run).applyManifests},
		{"join controllers", (*Run).joinControllers},
		{"roll workers", (*Run).rollWorkers},
		{"join Nodes", (*Run).joinNodes},
		{"wait until Ready", (*Run).awaitNewNodes},
		{"remove workers", (*Run).removeWorkers},
		{"remove controllers", (*Run).removeControllers},
		{"verify", (*Run).verify},
		{"run hooks", (*Run).hooksAfter},
	}
}

// SurveyReset plans a reset. It changes nothing.
func SurveyReset() []Phase {
	return []Phase{
		{"observe", (*Run).observe},
		{"plan", (*Run).planReset},
	}
}

// Reset carries out a reset. Controllers go last, so that one that is interrupted still knows its cluster.
func Reset() []Phase {
	return []Phase{
		{"lock hosts", (*Run).lock},
		{"remove lost hosts", (*Run).removeLost},
		{"remove workers", (*Run).removeWorkers},
		{"remove controllers", (*Run).removeControllers},
		{"wipe workers", (*Run).wipeWorkers},
		{"wipe controllers", (*Run).wipeControllers},
	}
}
