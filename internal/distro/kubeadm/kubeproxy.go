package kubeadm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/await"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/distro/document"
	"github.com/nodectl/nodectl/internal/host"
)

const (
	// previousData is an annotation that holds the old data of kube-proxy's ConfigMap, until its pods run with the new.
	previousData = config.OwnPrefix + "previous"
	// rolloutLabel tells the pods of one restart from the earlier ones.
	rolloutLabel = config.OwnPrefix + "rollout"
	systemPods   = "/api/v1/namespaces/kube-system/pods"
	// steadyTime is how long the new pods must run. They have no readiness probe, so one that is about to crash looks ready.
	steadyTime = 3 * time.Second
)

// skipsKubeProxy reports whether the file tells kubeadm to install no kube-proxy.
func skipsKubeProxy(spec *config.Kubeadm) bool {
	skipped := document.Texts(ofKind(spec.Config, initConfiguration), "skipPhases")
	return slices.Contains(skipped, "addon") || slices.Contains(skipped, "addon/kube-proxy") ||
		document.Get(ofKind(spec.Config, clusterConfiguration), "proxy", "disabled") == true
}

// compareKubeProxy compares kube-proxy's proxy variables with those of the controller, from which kubeadm copies them.
func (s *storage) compareKubeProxy(controller *host.Snapshot) {
	containersPath := []string{"spec", "template", "spec", "containers"}
	containers, _ := document.Get(s.objects[proxySet], containersPath...).([]any)
	if len(containers) == 0 {
		return
	}
	if s.previousProxyData() != "" {
		s.Differs("an earlier restart of kube-proxy didn't finish", nil, nil)
	}
	container, _ := containers[0].(config.Document)
	variables := keyed(envsList, container["env"])
	have := map[string]string{}
	for name, entries := range variables {
		entry, _ := entries.([]any)[0].(config.Document)
		have[name] = document.Text(entry, "value")
	}
	// The variables that an earlier nodectl wrote are in the controller's drop-in.
	s.Written = document.Union(s.Written, proxyFields(writtenEnvironment(controller)))
	want, drift := withProxies(have, controller.Env(), s.Written)
	for _, name := range drift {
		if delete(variables, name); want[name] != "" {
			variables[name] = []any{config.Document{"name": name, "value": want[name]}}
		}
		s.Settings = append(s.Settings, proxySetting("kube-proxy", name, have, want))
		container["env"] = unkeyed(envsList, variables, false)
		s.patch(proxySet, containers, containersPath...)
	}
}

func (s *storage) previousProxyData() string {
	return document.Text(s.objects[proxyMap], "metadata", "annotations", previousData)
}

// writeKubeProxy changes kube-proxy's settings and restarts its pods. If one of them crashes, the old config is put back.
func (s *storage) writeKubeProxy(ctx context.Context) error {
	previous := s.previousProxyData()
	if s.objects[proxySet] == nil || s.objects[proxyMap] == nil || previous == "" && s.patches[proxyMap] == nil && s.patches[proxySet] == nil {
		return distro.PatchObject(ctx, s.api, proxyMap, s.patches[proxyMap])
	}
	if previous == "" {
		previous = document.Show(s.objects[proxyMap]["data"])
	}
	s.patch(proxyMap, previous, "metadata", "annotations", previousData)
	err := s.restartKubeProxy(ctx)
	if _, crashed := errors.AsType[crashError](err); crashed {
		s.patch(proxyMap, document.Parse(previous), "data")
		if undoErr := s.restartKubeProxy(ctx); undoErr != nil {
			return fmt.Errorf("%w\nit didn't come back with its old config either: %w", err, undoErr)
		}
		err = fmt.Errorf("%w\nkube-proxy has its old config again", err)
	} else if err != nil {
		return err
	}
	done := config.Document{"metadata": config.Document{"annotations": config.Document{previousData: nil}}}
	return errors.Join(err, distro.PatchObject(ctx, s.api, proxyMap, done))
}

type crashError struct{ pod, log string }

func (c crashError) Error() string { return c.pod + " doesn't stay up; its log ends:\n" + c.log }

func (s *storage) restartKubeProxy(ctx context.Context) error {
	rollout := rand.Text()
	s.patch(proxySet, rollout, "spec", "template", "metadata", "labels", rolloutLabel)
	for _, path := range []string{proxyMap, proxySet} {
		if err := distro.PatchObject(ctx, s.api, path, s.patches[path]); err != nil {
			return err
		}
	}
	var crash error
	lastPending := time.Now()
	err := await.Success(ctx, func() error {
		err := s.checkKubeProxy(ctx, rollout)
		switch _, crashed := errors.AsType[crashError](err); {
		case crashed:
			crash = err
		case err != nil:
			lastPending = time.Now()
			return err
		case time.Since(lastPending) < steadyTime:
			return errors.New("kube-proxy has only just started")
		}
		return nil
	})
	return errors.Join(err, crash)
}

// checkKubeProxy returns an error unless every Node runs a pod of this rollout.
func (s *storage) checkKubeProxy(ctx context.Context, rollout string) error {
	set, err := distro.ReadObject(ctx, s.api, proxySet)
	if err != nil {
		return err
	}
	var pods corev1.PodList
	list, err := s.api.ReadPath(ctx, systemPods+"?labelSelector="+rolloutLabel+"="+rollout)
	if err == nil {
		err = json.Unmarshal(list, &pods)
	}
	if err != nil {
		return err
	}
	running := 0
	for _, pod := range pods.Items {
		switch statuses := pod.Status.ContainerStatuses; {
		case len(statuses) == 0:
		case statuses[0].RestartCount > 0:
			log, _ := s.api.ReadPath(ctx, systemPods+"/"+pod.Name+"/log?tailLines=10&previous=true") // The crash counts without it too.
			return crashError{pod.Name, strings.TrimSpace(string(log))}
		case statuses[0].State.Running != nil:
			running++
		}
	}
	if wanted := document.Number(set, 0, "status", "desiredNumberScheduled"); running < wanted {
		return fmt.Errorf("kube-proxy runs with its new settings on %d of %d Nodes", running, wanted)
	}
	return nil
}
