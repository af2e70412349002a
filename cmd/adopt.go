package cmd

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/importer"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/phase"
)

// adopt writes the file for a running cluster. It plans that file first, to tell the user if anything remains to do.
func adopt(ctx context.Context, in *invocation) error {
	if in.flags.Args().Present() || in.flags.IsSet("k0s") || in.flags.IsSet("controller-count") {
		return errors.New("--adopt takes one controller, and finds the distribution and the other hosts itself: leave out the rest")
	}
	first, err := importer.OneController(in.flags.String("adopt"), in.flags.String("bastion"), in.flags.String("ssh-key"))
	if err != nil {
		return err
	}
	start, err := in.parse([]config.Source{{Data: first}})
	if problems, ok := errors.AsType[config.Problems](err); ok {
		return errors.New(problems[0].Message)
	} else if err != nil {
		return err
	}
	dialer := in.newDialer(ctx)
	defer dialer.Close()
	description, err := phase.Describe(ctx, start, dialer, in.reporter())
	if err != nil {
		return err
	}
	result := importer.FromDescription(description)
	cluster, err := loadDescribed(result.YAML, description, in.Environ)
	if err != nil {
		return err
	}
	cluster.Options.Concurrency = start.Options.Concurrency
	in.connection = phase.NewConnection(cluster, phase.Options{}, dialer, in.reporter())
	snapshot, err := in.connection.Observe(ctx)
	if err != nil {
		return err
	}
	if _, err := in.Out.Write(result.YAML); err != nil {
		return err
	}
	in.showCluster()
	return in.reportAdopted(description, result.Warnings, plan.Build(cluster, snapshot, plan.Options{}))
}

// loadDescribed loads the file for a description, with its secrets set.
func loadDescribed(file []byte, description *config.Description, environ config.Environ) (*config.Cluster, error) {
	withSecrets := config.Environ{}
	maps.Copy(withSecrets, environ)
	for _, variable := range description.Variables {
		withSecrets[variable.Name] = variable.Value
	}
	cluster, err := loader.Load([]config.Source{{Data: file}}, withSecrets)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		return nil, fmt.Errorf("no valid file describes this cluster: %s. For its labels alone, run nodectl import", problems[0].Message)
	}
	return cluster, err
}

// reportAdopted shows what was left out and the first plan. The exit code says whether that plan is empty.
func (in *invocation) reportAdopted(description *config.Description, warnings []string, first *plan.Plan) error {
	var notices []plan.Notice
	for _, warning := range warnings {
		notices = append(notices, plan.Notice{Message: warning})
	}
	const mostShown = 20
	shown, more := map[string]bool{}, 0
	for _, host := range description.Hosts {
		for _, note := range host.Notes {
			if !shown[note] && len(shown) == mostShown {
				more++
				continue
			}
			shown[note], notices = true, append(notices, plan.Notice{Subject: plan.HostSubject(&host.Host), Message: note})
		}
	}
	if more > 0 {
		notices = append(notices, plan.Notice{Message: "the file has " + plan.Count(more, "more comment") + " on its hosts"})
	}
	if err := in.err.Notices(in.Err, notices); err != nil {
		return err
	}
	state, outcome := "Its first plan is empty.", error(nil)
	if first.Pending() || len(first.Failures) > 0 {
		state, outcome = "Its first plan, above, is not empty.", exit(exitPending)
		if err := errors.Join(in.err.Plan(in.Err, first), in.err.Failures(in.Err, first.Failures)); err != nil {
			return err
		}
	}
	_, _ = fmt.Fprintf(in.Err, "The file has %s. %s\n", plan.Count(len(description.Hosts), "host"), state) // The exit code says the same.
	return outcome
}
