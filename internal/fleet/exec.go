package fleet

import (
	"context"
	"errors"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

// Exec runs a program on a host in one login, with no probe and no lock.
func (f *Fleet) Exec(ctx context.Context, entry *config.Host, argv []string, asRoot bool) (plan.Output, error) {
	link := f.newLink(f.dialer, entry.Transport)
	defer link.Close()
	out, err := link.Run(ctx, remote.Command{Script: `exec "$@" 2>&1 </dev/null`, Args: argv, Env: entry.Environment, AsUser: !asRoot})
	output := plan.Output{Host: entry.Name, Text: string(out)}
	if exit, exited := errors.AsType[*remote.ExitError](err); exited {
		output.ExitCode = &exit.Code
	} else if err == nil {
		output.ExitCode = new(0)
	}
	return output, err
}
