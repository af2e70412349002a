package plan

import (
	"cmp"
	"fmt"
	"slices"
)

// Step is one thing that a run does to one host.
type Step struct {
	Phase Phase
	Task  Task
	Spec
}

// Task is a kind of step, with the values that the planner chose for it. Each kind is a type with one method.
type Task interface {
	spec(*Host) Spec
}

// Spec is all that the rest of nodectl knows about a step. The zero values are the careful ones:
// a step asks for consent, counts for --max-changes and, on a controller, locks all controllers.
type Spec struct {
	// Kind names the step in JSON.
	Kind string
	// Main makes the kind the host's action, which sums up its plan in one word.
	Main bool
	// Lines are the step's words in the plan.
	Lines []Line

	// Unasked lets the step run without consent, unless one of its lines asks for it.
	Unasked bool
	// Light marks a step that doesn't start, stop or remove anything.
	Light bool
	// Routine marks a step that runs on every apply, and so is no pending change.
	Routine bool

	// Starts marks a step that starts the host's services. The run gets a preflight, and the Node is verified at its end.
	Starts bool
	// Essential stops the run before anything is disturbed, if the host fails while it is prepared.
	Essential bool
	// CheckEtcd must pass before the step begins.
	CheckEtcd func(Etcd) error
	// Endangers names a step that could damage the cluster's data. A snapshot is saved first.
	Endangers string
	// Drain says how the Node is emptied before the step.
	Drain Drain
	// Disrupts makes the run wait, after the step, until the host is back, and then uncordon its Node.
	Disrupts bool
	// KeepsSettings marks a disruption that brings no settings into effect, and so doesn't finish an interrupted restart.
	KeepsSettings bool
	// Undoable gives a host that doesn't come back its old settings again.
	Undoable bool
}

// Line is one line of a host's plan.
type Line struct {
	// Op is empty for a line that changes nothing.
	Op   Op
	Text string
	// Diff shows how a text changes, as from [Diff].
	Diff []string
	// Consent, if set, completes the question "This plan ...". Its %s stands for a number of hosts.
	Consent string
}

func line(op Op, format string, args ...any) Line {
	return Line{Op: op, Text: fmt.Sprintf(format, args...)}
}

func (l Line) asking(consent string) Line {
	l.Consent = consent
	return l
}

// add gives the host a step, after the others of that phase.
func (h *Host) add(phase Phase, task Task) {
	step := Step{phase, task, task.spec(h)}
	step.Lines = append(step.Drain.lines(), step.Lines...)
	h.Steps = append(h.Steps, step)
	slices.SortStableFunc(h.Steps, func(a, b Step) int { return cmp.Compare(a.Phase, b.Phase) })
}

// Has reports whether the host has a step of kind T.
func Has[T Task](h *Host) bool { return len(Tasks[T](h)) > 0 }

// Tasks returns the host's steps of kind T.
func Tasks[T Task](h *Host) []T {
	var tasks []T
	for _, step := range h.Steps {
		if task, isKind := step.Task.(T); isKind {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// consent returns the questions that the step asks.
func (s Step) consent() []string {
	var asks []string
	for _, line := range s.Lines {
		if line.Consent != "" {
			asks = append(asks, line.Consent)
		}
	}
	if len(asks) == 0 && !s.Unasked {
		return []string{"changes %s"}
	}
	return asks
}

// hostConsent says which of the hosts' steps need consent, and on how many hosts.
func (p *Plan) hostConsent() []string {
	var asks []string
	hosts := map[string]map[*Host]bool{}
	for _, host := range p.Hosts {
		for _, step := range host.Steps {
			for _, ask := range step.consent() {
				if hosts[ask] == nil {
					asks, hosts[ask] = append(asks, ask), map[*Host]bool{}
				}
				hosts[ask][host] = true
			}
		}
	}
	for i, ask := range asks {
		asks[i] = fmt.Sprintf(ask, Count(len(hosts[ask]), "host"))
	}
	return asks
}
