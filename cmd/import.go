package cmd

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/importer"
	"github.com/nodectl/nodectl/internal/plan"
)

func importCommand(system System) *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "write a file from live Nodes, kops, EKS or Terraform",
		ArgsUsage: "[FILE ...]",
		Description: "With no FILE, it reads the live Nodes. It reaches them through the controllers\nof the -c file, or with the kubeconfig if there is no -c.\n\n" +
			examples("nodectl import > cluster.yaml", "terraform show -json | nodectl import - | nodectl plan -c -"),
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
	return await.Call(ctx, func() (importer.Result, error) { return importer.FromFiles(sources...) }, nil)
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
