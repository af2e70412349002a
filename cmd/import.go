package cmd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/importer"
	"github.com/nodectl/nodectl/internal/plan"
)

func importCommand(system System) *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "write a file from Nodes, an inventory or node groups",
		ArgsUsage: "[FILE ...]",
		Description: "With no FILE, it reads the live Nodes. It reaches them through the controllers\nof the -c file, or with the kubeconfig if there is no -c.\n\n" +
			"A FILE is the output of kubectl get nodes -o yaml, an Ansible or Kubespray\ninventory, or the node groups of eksctl, EKS, kops or Terraform.\n\n" +
			examples("nodectl import > cluster.yaml", "ansible-inventory -i hosts.ini --list | nodectl import -",
				"terraform show -json | nodectl import - | nodectl plan -c -"),
		Flags:  clusterFlags(),
		Action: system.action(runImport),
	}
}

func runImport(ctx context.Context, in *invocation) error {
	from := importNodes
	if in.flags.Args().Present() {
		from = importFiles
	}
	result, err := from(ctx, in)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		in.err.Warning(in.progress, warning)
	}
	_, err = in.Out.Write(result.YAML)
	return err
}

func importFiles(ctx context.Context, in *invocation) (importer.Result, error) {
	sources, err := in.readPaths(in.flags.Args().Slice(), "json")
	if err != nil {
		return importer.Result{}, err
	}
	return await.Call(ctx, func() (importer.Result, error) {
		result, err := importer.FromFiles(sources...)
		if err != nil || result.Inventory == nil {
			return result, err
		}
		unread, err := unreadVarsFiles(*result.Inventory, sources)
		result.Warnings = append(result.Warnings, unread...)
		return result, err
	}, nil)
}

// unreadVarsFiles returns a warning that names the files in an inventory's group_vars and host_vars that are not among the sources.
func unreadVarsFiles(inventory config.Source, sources []config.Source) ([]string, error) {
	if info, err := os.Stat(inventory.Name); err != nil || !info.Mode().IsRegular() {
		return []string{"if the inventory has group_vars or host_vars, they were not read; import the output of ansible-inventory --list"}, nil
	}
	unread, err := doublestar.Glob(os.DirFS(inventory.Dir), "{group,host}_vars/**", doublestar.WithFilesOnly(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	given := map[string]bool{}
	for _, source := range sources {
		given[filepath.Join(source.Dir, filepath.Base(source.Name))] = true
	}
	unread = slices.DeleteFunc(unread, func(name string) bool { return given[filepath.Join(inventory.Dir, name)] })
	if len(unread) == 0 {
		return nil, err
	}
	return []string{fmt.Sprintf("left out %q next to the inventory; name those files too, or import the output of ansible-inventory --list", unread)}, err
}

func importNodes(ctx context.Context, in *invocation) (result importer.Result, err error) {
	cluster := &config.Cluster{}
	if in.flags.IsSet("config") {
		if cluster, err = in.load(); err != nil {
			return result, err
		}
	}
	live, err := in.connect(ctx, cluster, in.options(cluster))
	if err != nil {
		return result, err
	}
	var nodes []importer.Node
	for _, node := range live {
		nodes = append(nodes, importer.Node{Name: node.Name, Values: plan.Values(node)})
	}
	return importer.FromNodes(nodes), nil
}
