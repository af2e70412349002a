package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/config/yamlfile"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/phase"
)

const defaultConfig = "cluster.yaml"

func (in *invocation) configPaths() []string {
	if paths := in.flags.StringSlice("config"); len(paths) > 0 {
		return paths
	}
	return []string{defaultConfig}
}

func (in *invocation) read() ([]config.Source, error) { return in.readPaths(in.configPaths()) }

func (in *invocation) readPaths(paths []string, extensions ...string) ([]config.Source, error) {
	return await.Call(in.flags.Context, func() ([]config.Source, error) { return yamlfile.Read(paths, in.In, extensions...) }, nil)
}

// load reads the file, and lays the flags over its options.
func (in *invocation) load() (*config.Cluster, error) {
	sources, err := in.read()
	if errors.Is(err, fs.ErrNotExist) && !in.flags.IsSet("config") {
		return nil, errors.New("there is no " + defaultConfig + " here: name the file with -c, or write one with nodectl init or nodectl import")
	}
	if err != nil {
		return nil, err
	}
	return in.parse(sources)
}

// loadProvisioning is load for a command that works only with a file that installs a distribution.
func (in *invocation) loadProvisioning() (*config.Cluster, error) {
	cluster, err := in.load()
	if err == nil && !cluster.Provisions() {
		return nil, fmt.Errorf("%s needs spec.kubeadm or spec.k0s", in.flags.Command.Name)
	}
	return cluster, err
}

func (in *invocation) parse(sources []config.Source) (*config.Cluster, error) {
	cluster, err := await.Call(in.flags.Context, func() (*config.Cluster, error) { return loader.Load(sources, in.Environ) }, nil)
	if err != nil {
		return nil, err
	}
	for _, warning := range cluster.Warnings {
		in.err.Warning(in.progress, warning.Error())
	}
	flags, options := in.flags, &cluster.Options
	if flags.Bool("prune") && cluster.Name == "" {
		return nil, errors.New("--prune needs metadata.name in the file: without one, its keys can't be told from another file's")
	}
	options.Prune = options.Prune || flags.Bool("prune")
	options.Wait.Enabled = options.Wait.Enabled && !flags.Bool("no-wait")
	options.Drain.Enabled = options.Drain.Enabled && !flags.Bool("no-drain")
	if flags.IsSet("concurrency") {
		options.Concurrency.Limit = int(flags.Uint("concurrency"))
	}
	if flags.IsSet("concurrent-uploads") {
		options.Concurrency.Uploads = int(flags.Uint("concurrent-uploads"))
	}
	if taint := flags.String("evict-taint"); taint != "" {
		key, value, err := config.ParseTaint(taint)
		if err != nil {
			return nil, fmt.Errorf("--evict-taint: %w", err)
		}
		options.EvictTaint.Enabled, options.EvictTaint.Taint, options.EvictTaint.Effect = true, key.Name+"="+value, key.Effect
	}
	return cluster, nil
}

func (in *invocation) options(cluster *config.Cluster) phase.Options {
	flags := in.flags
	options := phase.Options{
		Prune: cluster.Options.Prune, TakeOver: flags.String("take-over"), Force: flags.Bool("force"), APIOnly: flags.Bool("api-only"),
		RenewCerts: flags.Bool("renew-certs"), Own: flags.Bool("own"),
		Kubeconfig: config.Kubeconfig{Path: flags.String("kubeconfig"), Context: flags.String("context")},
		InCluster:  flags.Bool("in-cluster"),
	}
	for _, list := range flags.StringSlice("limit") {
		// An empty name stays, and matches nothing: an unset variable in a script must not mean every host.
		for name := range strings.SplitSeq(list, ",") {
			options.Limit = append(options.Limit, strings.TrimSpace(name))
		}
	}
	if flags.IsSet("max-changes") {
		options.MaxChanges = new(int(flags.Uint("max-changes")))
	}
	return options
}
