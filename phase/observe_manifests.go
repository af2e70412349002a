package phase

import (
	"cmp"
	"context"

	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
)

// observeManifests reads the file's objects, the records, and the objects that have left the file.
// Where there is no cluster yet, or the run is limited, it asks nothing.
func (c *Connection) observeManifests(ctx context.Context, snapshot *plan.Snapshot) error {
	for _, manifest := range c.cluster.Manifests {
		snapshot.Manifests = append(snapshot.Manifests, plan.NewManifest(manifest))
	}
	// A file with no name can't prune, so one without manifests needs no record.
	if snapshot.NodesErr != nil || len(c.options.Limit) > 0 || len(snapshot.Manifests) == 0 && c.cluster.Name == "" {
		return nil
	}
	client, err := c.manifests()
	if err != nil {
		return err
	}
	records, err := client.Records(ctx)
	snapshot.Records = plan.ManifestRecords{ByName: records, Err: err, Forbidden: kube.Forbidden(err)}
	snapshot.Dropped = snapshot.Records.Dropped(c.cluster, c.options.Options)
	c.eachManifest(ctx, "compare manifests", snapshot.Manifests, func(m *plan.Manifest) { m.Comparison, m.Err = client.Compare(ctx, *m) })
	c.eachManifest(ctx, "find leftovers", snapshot.Dropped, func(m *plan.Manifest) { m.Live, m.Err = client.Find(ctx, m.Ref) })
	return nil
}

func (c *Connection) eachManifest(ctx context.Context, title string, manifests []plan.Manifest, read func(*plan.Manifest)) {
	all := make([]*plan.Manifest, len(manifests))
	for i := range manifests {
		all[i] = &manifests[i]
	}
	reads := c.batch(title)
	reads.window = cmp.Or(reads.window, maxPatches)
	each(ctx, reads, all, func(m *plan.Manifest) string { return plan.ManifestSubject(*m) }, func(m *plan.Manifest) error {
		read(m)
		return m.Err
	})
}
