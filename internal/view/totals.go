package view

import (
	"fmt"
	"strings"

	"github.com/nodectl/nodectl/internal/plan"
)

// totals counts a plan's changes.
type totals struct {
	Add       int `json:"add"`
	Update    int `json:"update"`
	Delete    int `json:"delete"`
	Nodes     int `json:"nodes"`
	Hosts     int `json:"hosts"`
	Manifests int `json:"manifests"`
	Leftovers int `json:"leftovers"`
	// DeletedManifests is the part of Manifests that is pruned.
	DeletedManifests int `json:"deletedManifests,omitempty"`
}

func totalsOf(p *plan.Plan) totals {
	ops := map[plan.Op]int{}
	t := totals{Nodes: len(p.Changed()), Hosts: len(p.PendingHosts()), Manifests: len(p.Manifests)}
	t.Leftovers, t.DeletedManifests = len(p.LeftoverManifests), len(p.Pruned())
	for _, node := range p.Nodes {
		t.Leftovers += len(node.Leftovers)
		for _, change := range node.Changes {
			ops[change.Op]++
		}
	}
	t.Add, t.Update, t.Delete = ops[plan.Add], ops[plan.Update], ops[plan.Delete]
	return t
}

func summaryLead(p *plan.Plan) string {
	switch {
	case p.Refused:
		return "Refused: "
	case p.Pending():
		return "Plan: "
	}
	return "No changes: "
}

func summary(p *plan.Plan) string {
	switch {
	case p.Refused:
		return "nothing will change until the errors are fixed."
	case p.Pending():
		return pending(totalsOf(p)) + "."
	case len(p.Failures) > 0:
		return "nothing to do, but not everything could be checked."
	}
	covered := 0
	for _, node := range p.Nodes {
		if node.Covered() {
			covered++
		}
	}
	if len(p.Nodes) == 0 && len(p.Hosts) > 0 {
		return "checked " + plan.Count(len(p.Hosts), "host") + "."
	}
	return "checked " + plan.Count(covered, "Node") + "."
}

func pending(t totals) string {
	var parts []string
	if t.Nodes > 0 {
		parts = append(parts, fmt.Sprintf("%d to add, %d to change, %d to delete on %s", t.Add, t.Update, t.Delete, plan.Count(t.Nodes, "Node")))
	}
	if t.Hosts > 0 {
		parts = append(parts, plan.Count(t.Hosts, "host")+" to change")
	}
	if applied := t.Manifests - t.DeletedManifests; applied > 0 {
		parts = append(parts, plan.Count(applied, "manifest")+" to apply")
	}
	if t.DeletedManifests > 0 {
		parts = append(parts, plan.Count(t.DeletedManifests, "object")+" to delete")
	}
	return strings.Join(parts, "; ")
}

func changed(t totals) string {
	var parts []string
	for _, part := range []struct {
		n    int
		noun string
	}{{t.Nodes, "Node"}, {t.Hosts, "host"}, {t.Manifests, "manifest"}} {
		if part.n > 0 {
			parts = append(parts, plan.Count(part.n, part.noun))
		}
	}
	return "changed " + strings.Join(parts, ", ") + "."
}
