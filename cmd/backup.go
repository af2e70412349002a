package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/phase"
)

func backupCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "backup",
		Usage:       "save the cluster's data and keys in one archive",
		ArgsUsage:   "[FILE]",
		Description: examples("nodectl backup", "nodectl backup --encrypt-to age1pq1... prod.tar.gz.age", "nodectl backup - | aws s3 cp - s3://backups/prod.tar.gz"),
		Flags: append(hostFlags(),
			&cli.StringSliceFlag{Name: "encrypt-to", Usage: "encrypt to this age public `KEY`", EnvVars: variable("encrypt-to"), KeepSpace: true}),
		Before: atMost(1),
		Action: system.action(backup),
	}
}

func backup(ctx context.Context, in *invocation) error {
	recipients, postQuantum, err := archive.Recipients(in.flags.StringSlice("encrypt-to"))
	if err != nil {
		return fmt.Errorf("--encrypt-to: %w", err)
	}
	if len(recipients) > 0 && !postQuantum {
		in.err.Warning(in.progress, "age advises against keys that are not post-quantum, since a stored backup could be decrypted later: make one with age-keygen -pq")
	}
	cluster, err := in.loadProvisioning()
	if err != nil {
		return err
	}
	path := cmp.Or(in.flags.Args().First(), backupName(cluster.Name, len(recipients) > 0))
	to, commit := in.Out, func() error { return nil }
	switch {
	case path != "-":
		draft, err := archive.NewDraft(path)
		if err != nil {
			return err
		}
		defer draft.Discard()
		to, commit = draft, draft.Commit
	case isTerminal(in.Out):
		return errors.New("a backup isn't written to a terminal: name a file, or use a pipe")
	default:
		makePrivate(in.Out)
	}

	options := phase.Options{SendBackup: true, Holder: holder()}
	snapshot, err := in.observe(ctx, cluster, options)
	if err != nil {
		return err
	}
	p := plan.Build(cluster, snapshot, options.Options)
	if err := in.err.Notices(in.progress, p.Notices); err != nil || p.Refused {
		in.result.Failures = p.Failures
		return err
	}
	in.result.Failures = phase.Execute(ctx, p, in.connection, phase.Settings{
		Reporter: in.reporter(),
		SaveBackup: func(write func(io.Writer) error) error {
			saved, err := archive.Save(to, recipients, write)
			if err == nil {
				err = commit()
			}
			if err == nil {
				in.showBackup(path, saved)
			}
			return err
		},
	}).Failures
	return nil
}

func backupName(cluster string, encrypted bool) string {
	name := cmp.Or(strings.ReplaceAll(cluster, "/", "-"), "cluster") + "-" + time.Now().UTC().Format("20060102T150405Z") + ".tar.gz"
	if encrypted {
		return name + ".age"
	}
	return name
}

// showBackup prints only the file's name on stdout, for scripts.
func (in *invocation) showBackup(path string, saved archive.Contents) {
	if saved.DatabaseSize == 0 {
		in.err.Warning(in.progress, "the backup holds the cluster's keys and settings, but none of its data, which is in an external datastore: back that up too")
	}
	if path != "-" {
		in.progress.Suspend(func(io.Writer) { _, _ = fmt.Fprintln(in.Out, path) }) // The backup is safe even if this fails.
	}
}
