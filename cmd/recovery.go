package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/view"
	"github.com/nodectl/nodectl/phase"
)

// changeAll applies the whole file. If the first plan could only bring the API back, it then makes a second one,
// which is shown and needs consent like any other. So success still means that the cluster is as the file says.
func (in *invocation) changeAll(ctx context.Context, cluster *config.Cluster, options phase.Options) error {
	if err := in.change(ctx, cluster, options, false); err != nil {
		return err
	}
	recovery := in.result
	if !recovery.Plan.Partial || !recovery.Completed || len(recovery.Failures) > 0 {
		return nil
	}
	if !in.json() && !in.markdown() {
		if err := in.out.Outcome(in.Out, recovery); err != nil {
			return err
		}
	}
	in.connection.Close()
	in.result = view.Result{Command: recovery.Command, Recovery: &recovery}
	options.RenewCerts = false
	switch err := in.change(ctx, cluster, options, false); {
	case err != nil && in.result.Plan != nil && !in.result.Plan.Pending() && in.flags.IsSet("approve") && ctx.Err() == nil:
		return nil // There is nothing more to approve.
	case err != nil:
		return fmt.Errorf("the controllers' certificates are renewed. For the rest of the file, %w", err)
	case in.result.Plan.Partial:
		return errors.New("the API still didn't answer after the renewal, so the rest of the file was not applied")
	}
	return nil
}
