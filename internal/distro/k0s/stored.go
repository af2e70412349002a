package k0s

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
)

// clusterConfigPath is the object in which k0s keeps its cluster-wide settings, with dynamicConfig.
const clusterConfigPath = "/apis/k0s.k0sproject.io/v1beta1/namespaces/kube-system/clusterconfigs/k0s"

// hasDynamicConfig reports whether a controller takes the cluster-wide settings from the API.
func hasDynamicConfig(controller *host.Snapshot) bool {
	return distro.IsTrue(argv.Parse(controller.Report.Unit(k0sControllerUnit).Command()).Value(dynamicConfig))
}

// clusterWideSettings returns the part of the file's config that k0s keeps in that object.
func clusterWideSettings(cluster *config.Cluster) config.Document {
	doc := specOf(document.Clone(cluster.K0s.Config))
	takeNodeSettings(doc)
	return doc
}

func changeable(field document.Field) bool {
	return !field.In("spec", "network", "provider") && !field.In("spec", "network", "podCIDR") && !field.In("spec", "network", "dualStack", "IPv6podCIDR")
}

func droppableFields(cluster *config.Cluster) []document.Field {
	return slices.DeleteFunc(document.Fields(clusterWideSettings(cluster)), func(f document.Field) bool { return !changeable(f) })
}

// CompareStored implements [distro.Distribution]. The API fills in defaults, so only what the file sets is compared.
func (*Distribution) CompareStored(ctx context.Context, api distro.Objects, controllers []*host.Snapshot) *distro.Stored {
	cluster := controllers[0].Cluster
	s := &distro.Stored{Declared: droppableFields(cluster)}
	if len(cluster.K0s.Config) == 0 || !slices.ContainsFunc(controllers, hasDynamicConfig) {
		return s
	}
	record, recordErr := distro.ReadObject(ctx, api, distro.RecordPath)
	have, err := readClusterConfig(ctx, api)
	if s.Err = errors.Join(recordErr, err); s.Err != nil {
		return s
	}
	s.Written = distro.WrittenFields(record, controllers)
	declared, patch := clusterWideSettings(cluster), config.Document{}
	for _, field := range document.Union(document.Fields(declared), s.Dropped()) {
		switch old, value := field.Of(have), field.Of(declared); {
		case value != nil && document.Includes(old, value), value == nil && old == nil:
		case !changeable(field):
			s.Refused = append(s.Refused, distro.Unchangeable(cluster, "config "+field.String(), old, value))
		default:
			s.Differs("config "+field.String(), old, value)
			document.Put(patch, value, field.Keys()...)
		}
	}
	s.Write = func(ctx context.Context) error { return distro.PatchObject(ctx, api, clusterConfigPath, patch) }
	return s
}

// readClusterConfig waits for the object, because a new cluster makes it only some seconds after its API is ready.
func readClusterConfig(ctx context.Context, api distro.Objects) (config.Document, error) {
	waiting, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("k0s hasn't made its ClusterConfig: see the controllers' logs"))
	defer cancel()
	for backoff := await.Quick(); ; {
		object, err := distro.ReadObject(ctx, api, clusterConfigPath)
		if object != nil || err != nil {
			return object, err
		}
		if err := backoff.Pause(waiting); err != nil {
			return nil, err
		}
	}
}

// InspectSettings does nothing, because the probe has already compared all that a host keeps.
func (k *k0s) InspectSettings(context.Context) error { return nil }
