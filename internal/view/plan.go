package view

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
)

// shownValue is how many characters of a long annotation are shown.
const shownValue = 64

// Plan writes a plan as a diff.
func (s Style) Plan(to io.Writer, p *plan.Plan) error {
	out := &page{Style: s}
	out.blocks("host", foldBy(p.PendingHosts(), func(h *plan.Host) (string, string) { return h.Name, s.hostBlock(h) }))
	out.blocks("Node", foldBy(p.Nodes, func(n *plan.Node) (string, string) { return n.Name, s.changeLines("", n.Changes) }))
	out.manifests(p)
	out.rollout(p.Waves(plan.RollWorkers))
	out.leftovers(p)
	out.impact(p.Impact)
	out.notices(p.Notices)
	out.gap()
	out.paragraph(bold, summaryLead(p), summary(p))
	if p.ID != "" {
		out.linef(plain, "Plan ID: %s", p.ID)
	}
	return out.flush(to)
}

func (p *page) blocks(noun string, folds []*fold) {
	for _, f := range folds {
		p.gap()
		if len(f.names) == 1 {
			p.linef(bold, "%s %s", strings.ToUpper(noun[:1])+noun[1:], f.names[0])
		} else {
			p.paragraph(bold, plan.Count(len(f.names), noun)+": ", plan.Some(f.names, shownNames))
		}
		p.WriteString(f.text)
	}
}

func signOf(op plan.Op) (string, color) {
	switch op {
	case plan.Add:
		return "+", green
	case plan.Delete:
		return "-", red
	case plan.Update:
	}
	return "~", yellow
}

func (s Style) changeLines(prefix string, changes []plan.Change) string {
	var lines strings.Builder
	for _, change := range changes {
		if change.Reason == plan.TakenOver {
			lines.WriteString(s.paint(yellow, Clean("  ~ take over from "+plan.RecordOwner(change.Name)+": "+change.RecordedKeys())) + "\n")
			continue
		}
		if change.Reason == plan.Owned {
			lines.WriteString(s.paint(yellow, Clean("  ~ own "+prefix+change.RecordedKeys())) + "\n")
			continue
		}
		sign, c := signOf(change.Op)
		lines.WriteString(s.paint(c, Clean("  "+sign+" "+prefix+change.Kind.String()+" "+describe(change))))
		note := string(change.Reason)
		if change.Owner != "" {
			note = "written by " + change.Owner
		}
		if note != "" {
			lines.WriteString(s.paint(dim, Clean("  ("+note+")")))
		}
		lines.WriteByte('\n')
	}
	return lines.String()
}

func describe(change plan.Change) string {
	switch change.Op {
	case plan.Add:
		return change.With(shown(change.Key, change.New))
	case plan.Delete:
		return change.With(shown(change.Key, change.Old))
	case plan.Update:
	}
	return fmt.Sprintf("%s: %s -> %s", change.Key, cmp.Or(shown(change.Key, change.Old), `""`), cmp.Or(shown(change.Key, change.New), `""`))
}

// shown returns a value for display. An annotation is free text, so it is quoted and cut.
func shown(key config.Key, value string) string {
	if key.Kind != config.Annotation {
		return value
	}
	if runes := []rune(value); len(runes) > shownValue {
		return strconv.Quote(string(runes[:shownValue])) + "..."
	}
	return strconv.Quote(value)
}

func (p *page) leftovers(planned *plan.Plan) {
	type leftover struct{ node, key string }
	var all []leftover
	for _, node := range planned.Nodes {
		for _, change := range node.Leftovers {
			key := change.Kind.String() + " " + describe(change)
			if change.Reason == plan.InFlags {
				key = "install " + key
			}
			all = append(all, leftover{node.Name, key})
		}
	}
	if len(all) == 0 {
		return
	}
	p.gap()
	p.linef(bold, "Leftovers, no longer in the file (--prune removes them)")
	for _, f := range foldBy(all, func(l leftover) (string, string) { return l.node, l.key }) {
		p.paragraph(plain, "  ", f.text+" on "+plan.Some(f.names, shownNames))
	}
}

func (p *page) impact(impact plan.Impact) {
	if len(impact.Pods) == 0 && impact.Unknown == nil && !impact.Checked {
		return
	}
	p.gap()
	p.linef(bold, "Impact")
	if impact.Unknown != nil {
		p.paragraph(yellow, "  unknown: ", impact.Unknown.Error())
	} else if len(impact.Pods) == 0 {
		p.linef(plain, "  no running pod is affected")
	}
	for _, f := range foldBy(impact.Pods, func(pod plan.PodImpact) (string, string) { return pod.Pod, describeEffect(pod) }) {
		p.paragraph(yellow, fmt.Sprintf("  %s %s: ", plan.Count(len(f.names), "pod"), f.text), plan.Some(f.names, shownNames))
	}
}

func describeEffect(pod plan.PodImpact) string {
	switch {
	case pod.Effect == plan.Unscheduled:
		return "removed by a DaemonSet"
	case pod.Effect == plan.Stranded:
		return "left with no Node to start on again"
	case pod.Effect == plan.Lost:
		return "lost for good in a drain, with no controller"
	case pod.Effect == plan.DataLost:
		return "with emptyDir data that a drain deletes"
	case pod.After > 0:
		return "evicted after " + pod.After.String()
	}
	return "evicted"
}

func (p *page) notices(notices []plan.Notice) {
	if len(notices) > 0 {
		p.gap()
	}
	for _, f := range foldBy(notices, func(n plan.Notice) (string, string) { return n.Subject, n.Message }) {
		p.paragraph(yellow, "Notice: ", subjects(f.names)+f.text)
	}
}

// subjects returns the prefix that names a message's subjects. It is empty for a message about the whole run.
func subjects(names []string) string {
	if names[0] == "" {
		return ""
	}
	return plan.Some(names, shownNames) + ": "
}
