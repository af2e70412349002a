package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/plan"
)

// Result is everything that is reported about a run.
type Result struct {
	Command string
	// Server is the cluster's API, and Why is how it was found.
	Server, Why string
	// Plan is nil if the run ended before it had one.
	Plan *plan.Plan
	// Executed is set once the run has begun to change things.
	Executed    bool
	Interrupted bool
	plan.Outcome
	// Recovery is the run that brought the API back before this one could be planned, if there was one.
	Recovery *Result
}

// AllFailures returns the plan's failures and then the run's.
func (r Result) AllFailures() []plan.Failure {
	if r.Plan == nil {
		return r.Failures
	}
	failures := slices.SortedStableFunc(slices.Values(r.Failures), func(a, b plan.Failure) int { return cmp.Compare(a.Subject, b.Subject) })
	return slices.Concat(r.Plan.Failures, failures)
}

// Outcome writes what was and wasn't done.
func (s Style) Outcome(to io.Writer, r Result) error {
	out := &page{Style: s}
	out.notices(sortedNotices(r.Notices))
	var done, undone []string
	for _, subject := range r.Plan.Subjects() {
		if r.Done[subject] {
			done = append(done, subject)
		} else {
			undone = append(undone, subject)
		}
	}
	switch {
	case len(done)+len(undone) == 0:
	case len(undone) == 0 && len(r.Failures) == 0:
		out.paragraph(green, "Done: ", changed(totalsOf(r.Plan)))
	default:
		out.paragraph(bold, fmt.Sprintf("Done (%d): ", len(done)), cmp.Or(plan.Some(done, shownNames), "nothing"))
		out.paragraph(red, fmt.Sprintf("Not done (%d): ", len(undone)), cmp.Or(plan.Some(undone, shownNames), "nothing"))
	}
	return out.flush(to)
}

func sortedNotices(notices []plan.Notice) []plan.Notice {
	return slices.SortedStableFunc(slices.Values(notices), func(a, b plan.Notice) int { return cmp.Compare(a.Subject, b.Subject) })
}

// Failures writes every failure. Subjects with the same error share one message.
func (s Style) Failures(to io.Writer, failures []plan.Failure) error {
	out := &page{Style: s}
	for _, f := range foldBy(failures, func(f plan.Failure) (string, string) {
		return f.Subject, plan.Failure{Phase: f.Phase, Err: f.Err}.Error()
	}) {
		if f.names[0] != "" {
			f.text = strings.Join(f.names, ", ") + ": " + f.text
		}
		out.paragraph(red, "Error: ", f.text)
	}
	return out.flush(to)
}

// Notices writes a plan's notices alone.
func (s Style) Notices(to io.Writer, notices []plan.Notice) error {
	out := &page{Style: s}
	out.notices(notices)
	return out.flush(to)
}

// Error writes a message that belongs to no host or Node.
func (s Style) Error(to io.Writer, message string) { s.message(to, red, "Error: ", message) }

// Warning writes a message about something that doesn't stop the run.
func (s Style) Warning(to io.Writer, message string) { s.message(to, yellow, "Warning: ", message) }

// Cluster writes which server a run talks to, and why.
func (s Style) Cluster(to io.Writer, server, why string) {
	s.message(to, bold, "Cluster: ", server+", "+why)
}

func (s Style) message(to io.Writer, c color, lead, message string) {
	out := &page{Style: s}
	out.paragraph(c, lead, message)
	_ = out.flush(to) // There is nowhere left to report that to.
}
