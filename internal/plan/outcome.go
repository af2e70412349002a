package plan

// Outcome is what came of carrying out a plan.
type Outcome struct {
	// Done holds the subject of each host, Node and manifest whose changes are all made.
	Done map[string]bool
	// Completed is set where the run came to its end, even if some hosts or Nodes failed.
	Completed bool
	Failures  []Failure
	Notices   []Notice
	// Outputs are set only by a run that executes the user's command.
	Outputs []Output
}

// Output is what a command printed on one host, on both its streams.
type Output struct {
	Host string
	Text string
	// ExitCode is nil where the command didn't run, or its end is unknown.
	ExitCode *int
}

// Subjects names all that the plan would change.
func (p *Plan) Subjects() []string {
	var subjects []string
	for _, host := range p.PendingHosts() {
		subjects = append(subjects, HostSubject(host.Host))
	}
	for _, node := range p.Changed() {
		subjects = append(subjects, NodeSubject(node.Name))
	}
	for _, manifest := range p.Manifests {
		subjects = append(subjects, ManifestSubject(manifest))
	}
	return subjects
}
