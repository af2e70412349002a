//go:build linux

package bed

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NewNode returns a Node of a production Node's size, which mostly comes from its list of images.
func NewNode(name string) *core.Node {
	node := &core.Node{Name: name, Labels: map[string]string{
		core.LabelHostname: name, core.LabelOSStable: "linux", core.LabelArchStable: "amd64",
	}}
	node.Status.Conditions = []core.NodeCondition{{Type: core.NodeReady, Status: core.ConditionTrue, Reason: "KubeletReady"}}
	node.Status.NodeInfo.KubeletVersion = DefaultVersion
	for i := range 30 {
		image := fmt.Sprintf("registry.example.com/apps/image-%02d", i)
		node.Status.Images = append(node.Status.Images, core.ContainerImage{
			Names:     []string{fmt.Sprintf("%s@sha256:%064x", image, i), image + ":1.0.0"},
			SizeBytes: 100 << 20,
		})
	}
	return node
}

// SeedNodes creates n Nodes by NewNode, named n0000, n0001 and so on, and returns their names.
// The server gives each the taint node.kubernetes.io/not-ready, and no controller lifts it.
func (s *APIServer) SeedNodes(ctx context.Context, n int) ([]string, error) {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(32)
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("n%04d", i)
		g.Go(func() error {
			_, err := s.Client.CoreV1().Nodes().Create(ctx, NewNode(names[i]), meta.CreateOptions{})
			return err
		})
	}
	return names, g.Wait()
}
