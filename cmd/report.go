package cmd

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/redact"
	"github.com/nodectl/nodectl/internal/view"
)

func reportCommand(system System) *cli.Command {
	return &cli.Command{
		Name:        "report",
		Usage:       "collect logs and facts for a bug report",
		ArgsUsage:   "[FILE]",
		Description: examples("nodectl report", "nodectl report --limit controller trouble.tar.gz"),
		Flags:       append(clusterFlags(), limitFlag()),
		Before:      atMost(1),
		Action:      system.action(report),
	}
}

// report succeeds once the archive is written. What is wrong with the cluster is the archive's content, and no failure.
func report(ctx context.Context, in *invocation) error {
	cluster, err := in.load()
	if err != nil {
		return err
	}
	name := cmp.Or(in.flags.Args().First(), "nodectl-report-"+time.Now().UTC().Format("20060102-150405")+".tar.gz")
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, secretMode)
	if err != nil {
		return err
	}
	if err := errors.Join(in.writeReport(ctx, cluster, file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	_, err = fmt.Fprintf(in.Out, "Wrote %s. It has addresses and names: read it before you share it.\n", view.Clean(name))
	return err
}

func (in *invocation) writeReport(ctx context.Context, cluster *config.Cluster, to io.Writer) error {
	options := in.options(cluster)
	p, snapshot, status, err := in.readStatus(ctx, cluster, options)
	if err != nil {
		return err
	}
	if len(options.Limit) > 0 && len(status.Fleet) == 0 {
		return errors.New("--limit matches no host that could be found")
	}
	packed := gzip.NewWriter(to)
	archive := reportArchive{tar.NewWriter(packed), redact.New(cluster)}
	var hosts []*config.Host
	for _, host := range p.Hosts.Where(func(h *plan.Host) bool { return h.Facts.Known() }) {
		hosts = append(hosts, host.Host)
	}
	result := in.result
	result.Plan = p
	result.Failures = in.connection.Collect(ctx, hosts, func(host *config.Host, files map[string]string) error {
		files["facts.json"] = view.Facts(snapshot.Hosts[host])
		// The number keeps two hosts apart if their names are hidden.
		return archive.add(fmt.Sprintf("hosts/%d-%s", slices.Index(cluster.Hosts, host)+1, host.Name), files)
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, failure := range result.AllFailures() {
		in.err.Warning(in.progress, failure.Error())
	}
	var summary strings.Builder
	err = view.JSON(&summary, result, status)
	files := map[string]string{"status.json": summary.String(), "version.txt": version() + "\n"}
	return errors.Join(err, archive.add("", files), archive.Close(), packed.Close())
}

// reportArchive takes the secrets out of all that is added to it.
type reportArchive struct {
	*tar.Writer
	redactor redact.Redactor
}

func (a reportArchive) add(dir string, files map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		clean := a.redactor.Text
		if strings.HasSuffix(name, ".json") {
			clean = a.redactor.JSON
		}
		text := clean(files[name])
		// A host chooses the names of its files, which must stay in its directory.
		name = path.Join("nodectl-report", a.redactor.Text(path.Clean("/"+dir)+path.Clean("/"+name)))
		if err := a.WriteHeader(&tar.Header{Name: name, Mode: secretMode, Size: int64(len(text)), ModTime: time.Now()}); err != nil {
			return err
		}
		if _, err := io.WriteString(a, text); err != nil {
			return err
		}
	}
	return nil
}
