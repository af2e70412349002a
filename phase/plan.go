package phase

import (
	"context"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
)

func (r *Run) planApply(ctx context.Context) (err error) {
	if r.cluster.Provisions() && !r.options.APIOnly {
		if r.observed.Version, err = r.fleet.Version(ctx); err != nil {
			return err
		}
		r.observeForRemoval(ctx, func(h *config.Host) bool { return h.Reset })
	}
	r.Plan = plan.Build(r.cluster, r.observed, r.options.Options)
	return nil
}

func (r *Run) planReset(ctx context.Context) error {
	if len(r.options.Limit) > 0 {
		r.observeForRemoval(ctx, func(*config.Host) bool { return true })
	}
	r.Plan = plan.BuildReset(r.cluster, r.observed, r.options.Options)
	return nil
}

// compareManifests leaves them out of a run that is limited to some hosts or Nodes of a running cluster.
func (r *Run) compareManifests(ctx context.Context) error {
	if len(r.Plan.Taking(plan.Init)) > 0 {
		for _, manifest := range r.cluster.Manifests {
			r.Plan.Manifests = append(r.Plan.Manifests, kube.Missing(manifest))
		}
		return nil
	}
	if len(r.cluster.Manifests) == 0 || len(r.options.Limit) > 0 || r.observed.NodesErr != nil {
		return nil
	}
	client, err := r.API.Manifests()
	if err != nil {
		return err
	}
	compared := make([]*plan.Manifest, len(r.cluster.Manifests))
	for i, manifest := range r.cluster.Manifests {
		compared[i] = new(kube.Missing(manifest))
	}
	err = each(ctx, r, r.together(), compared, func(m *plan.Manifest) string { return plan.ManifestSubject(*m) }, func(m *plan.Manifest) (err error) {
		m.Op, err = client.Compare(ctx, m.Manifest)
		return err
	})
	for _, manifest := range compared {
		if manifest.Op != "" {
			r.Plan.Manifests = append(r.Plan.Manifests, *manifest)
		}
	}
	return err
}

func (r *Run) assessImpact(ctx context.Context) error {
	if changed := r.Plan.Changed(); len(changed) > 0 {
		r.Plan.Impact = r.API.Impact(ctx, changed, r.observed.Nodes)
	}
	return nil
}
