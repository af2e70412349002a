package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
)

// The objects in which kubeadm keeps the cluster's settings.
const (
	clusterMap = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
	kubeletMap = "/api/v1/namespaces/kube-system/configmaps/kubelet-config"
	proxyMap   = "/api/v1/namespaces/kube-system/configmaps/kube-proxy"
	infoMap    = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
	proxySet   = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
)

// place is a key in a ConfigMap.
type place struct{ path, key string }

func placeOf(kind string) place {
	return map[string]place{
		clusterConfiguration: {clusterMap, clusterConfiguration},
		kubeletConfiguration: {kubeletMap, "kubelet"},
		proxyConfiguration:   {proxyMap, "config.conf"},
	}[kind]
}

// storage compares the file with those objects, and collects the patches that make them match.
type storage struct {
	distro.Stored
	api     distro.Objects
	cluster *config.Cluster
	// objects and patches are by path.
	objects, patches map[string]config.Document
}

// CompareStored implements [distro.Distribution].
func (Distribution) CompareStored(ctx context.Context, api distro.Objects, controllers []*host.Snapshot) *distro.Stored {
	s := &storage{api: api, cluster: controllers[0].Cluster, objects: map[string]config.Document{}, patches: map[string]config.Document{}}
	if s.Err = s.read(ctx); s.Err != nil {
		return &s.Stored
	}
	docs := []config.Document{s.document(clusterConfiguration), s.document(kubeletConfiguration), s.document(proxyConfiguration)}
	s.Declared = ownFields(controllers[0])
	s.Written = distro.WrittenFields(s.objects[distro.RecordPath], controllers)
	if s.objects[distro.RecordPath] == nil {
		s.Written = document.Union(s.Written, provenFields(controllers, docs))
	}
	s.keepEndpoint()
	s.compare(settingsOf(docs...), declaredSettings(s.cluster.Kubeadm))
	s.compareEndpoint(place{infoMap, "kubeconfig"}, "the server in cluster-info")
	s.compareEndpoint(place{proxyMap, "kubeconfig.conf"}, "kube-proxy's server")
	s.compareKubeProxy(controllers[0])
	s.Write = s.write
	return &s.Stored
}

// ownFields returns the fields that count as nodectl's once it has stored them.
func ownFields(controller *host.Snapshot) []document.Field {
	return document.Union(droppable(document.Fields(declaredSettings(controller.Cluster.Kubeadm))), proxyFields(controller.Env()))
}

func (s *storage) read(ctx context.Context) error {
	var group errgroup.Group
	var mu sync.Mutex
	for _, path := range []string{distro.RecordPath, clusterMap, kubeletMap, proxyMap, infoMap, proxySet} {
		group.Go(func() error {
			object, err := distro.ReadObject(ctx, s.api, path)
			mu.Lock()
			defer mu.Unlock()
			s.objects[path] = object
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if s.document(clusterConfiguration) == nil || s.document(kubeletConfiguration) == nil {
		return errors.New("the ConfigMap kubeadm-config or kubelet-config is missing or malformed: write it again with `kubeadm init phase upload-config`")
	}
	return nil
}

func (s *storage) text(at place) string { return document.Text(s.objects[at.path], "data", at.key) }

func (s *storage) document(kind string) config.Document { return document.Parse(s.text(placeOf(kind))) }

func (s *storage) patch(path string, value any, keys ...string) {
	if s.patches[path] == nil {
		s.patches[path] = config.Document{}
	}
	document.Put(s.patches[path], value, keys...)
}

// compare lays the file over the stored settings, so that those it doesn't declare stay.
func (s *storage) compare(have, declared config.Document) {
	s.Want = document.Clone(have)
	changed := map[string]bool{}
	for _, field := range document.Union(document.Fields(declared), droppable(s.Dropped())) {
		kind, old, value := field.Keys()[0], field.Of(have), field.Of(declared)
		if value == nil {
			value = defaultOf(field, have)
		}
		switch {
		case sameValue(field, old, value):
		case have[kind] == nil && skipsKubeProxy(s.cluster.Kubeadm):
		case have[kind] == nil:
			s.Refused = append(s.Refused, fmt.Errorf("the file sets %s, but the cluster has no kube-proxy: remove that document", field))
		case !changeable(field) || field.In(clusterConfiguration, "etcd") && document.Get(have, field.Keys()[:3]...) == nil:
			s.Refused = append(s.Refused, distro.Unchangeable(s.cluster, field.String(), old, value))
		default:
			field.Set(s.Want, value)
			s.Settings, changed[kind] = append(s.Settings, settingOf(field, old, value)), true
		}
	}
	for kind := range changed {
		at := placeOf(kind)
		s.patch(at.path, render(documentOf(s.Want, kind)), "data", at.key)
	}
}

func (s *storage) compareEndpoint(at place, name string) {
	kubeconfig, endpoint := s.text(at), s.cluster.Kubeadm.Endpoint
	if server := host.ServerOf(kubeconfig).Host; endpoint != "" && server != "" && !sameEndpoint(server, endpoint) {
		s.Differs(name, server, endpoint)
		s.patch(at.path, withServer(kubeconfig, endpoint), "data", at.key)
	}
}

func (s *storage) write(ctx context.Context) error {
	for _, path := range []string{clusterMap, kubeletMap, infoMap} {
		if err := distro.PatchObject(ctx, s.api, path, s.patches[path]); err != nil {
			return err
		}
	}
	return s.writeKubeProxy(ctx)
}
