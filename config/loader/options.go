package loader

import (
	"errors"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodectl/nodectl/config"
)

// defaultOptions returns the defaults. They are k0sctl's, except that a drain keeps each pod's grace period.
func defaultOptions() config.Options {
	return config.Options{
		Wait:        config.Wait{Enabled: true},
		Drain:       config.Drain{Enabled: true, Force: true, IgnoreDaemonSets: true, DeleteEmptyDirData: true},
		EvictTaint:  config.EvictTaint{Taint: "k0sctl.k0sproject.io/evict=true", Effect: "NoExecute"},
		Concurrency: config.Concurrency{Limit: 30, WorkerDisruptionPercent: 10, Uploads: 5},
	}
}

func optionsShape() shape[patch[config.Options]] {
	wait := object("spec.options.wait",
		set("enabled", "Wait for Nodes to become Ready. The default is true.", boolean(), func(w *config.Wait) *bool { return &w.Enabled }))

	podSelector := checked(func(_ *decoder, text string) (string, error) {
		_, err := parseSelector(text)
		return text, err
	})
	drain := object("spec.options.drain",
		set("enabled", "Drain a Node before it is disrupted. The default is true.", boolean(), func(d *config.Drain) *bool { return &d.Enabled }),
		set("gracePeriod", "How long each pod has to stop. The default is the pod's own grace period.", optional(duration()), func(d *config.Drain) **time.Duration { return &d.GracePeriod }),
		set("timeout", "How long a drain may take. The default is 5m more than the longest grace period.", optional(duration()), func(d *config.Drain) **time.Duration { return &d.Timeout }),
		set("force", "Also evict pods that have no controller. The default is true.", boolean(), func(d *config.Drain) *bool { return &d.Force }),
		set("ignoreDaemonSets", "Leave DaemonSet pods running and continue. The default is true.", boolean(), func(d *config.Drain) *bool { return &d.IgnoreDaemonSets }),
		set("deleteEmptyDirData", "Also evict pods that use emptyDir. The default is true.", boolean(), func(d *config.Drain) *bool { return &d.DeleteEmptyDirData }),
		set("skipWaitForDeleteTimeout", "Don't wait for a pod that was deleted longer ago than this.", duration(), func(d *config.Drain) *time.Duration { return &d.SkipWaitForDeleteTimeout }),
		set("podSelector", "Evict only the pods that match this selector.", podSelector, func(d *config.Drain) *string { return &d.PodSelector }),
	)

	fallback := defaultOptions().EvictTaint
	taint := checked(func(_ *decoder, text string) (string, error) {
		key, value, err := config.ParseTaint(text + ":" + fallback.Effect)
		if err != nil {
			return "", errors.New("expected a taint as key=value; its effect goes in effect")
		}
		return key.Name + "=" + value, nil
	})
	evictTaint := object("spec.options.evictTaint",
		set("enabled", "Taint a Node while it is disrupted.", boolean(), func(e *config.EvictTaint) *bool { return &e.Enabled }),
		set("taint", "The taint, as key=value.", orElse(taint, fallback.Taint), func(e *config.EvictTaint) *string { return &e.Taint }),
		set("effect", "The taint's effect. The default is NoExecute.", orElse(oneOf("taint effect", config.Effects()...), fallback.Effect), func(e *config.EvictTaint) *string { return &e.Effect }),
		set("controllerWorkers", "Taint controller+worker Nodes too.", boolean(), func(e *config.EvictTaint) *bool { return &e.ControllerWorkers }),
	)

	count := integer(0, math.MaxInt32)
	concurrency := object("spec.options.concurrency",
		set("limit", "How many hosts are worked on at once. The default is 30, and 0 means no limit.", count, func(c *config.Concurrency) *int { return &c.Limit }),
		set("workerDisruptionPercent", "The share of workers that may be disrupted at once. The default is 10.", integer(0, 100), func(c *config.Concurrency) *int { return &c.WorkerDisruptionPercent }),
		set("uploads", "How many uploads run at once. The default is 5, and 0 means no limit.", count, func(c *config.Concurrency) *int { return &c.Uploads }),
	)

	labelKey := checked(func(_ *decoder, text string) (string, error) {
		if len(content.IsLabelKey(text)) > 0 {
			return "", errors.New("expected a label's key, such as topology.kubernetes.io/zone")
		}
		return text, nil
	})
	rollout := object("spec.options.rollout",
		set("by", "Finish the workers with one value of this label before those with the next.", labelKey, func(r *config.Rollout) *string { return &r.By }))

	return object("spec.options",
		set("prune", "Remove what this file once wrote and no longer names, as --prune does. It needs metadata.name.", boolean(), func(o *config.Options) *bool { return &o.Prune }),
		nested("wait", "Waiting for Nodes.", wait, func(o *config.Options) *config.Wait { return &o.Wait }),
		nested("drain", "Evicting pods before a restart, upgrade or reset.", drain, func(o *config.Options) *config.Drain { return &o.Drain }),
		nested("evictTaint", "A taint that a Node has while it is disrupted.", evictTaint, func(o *config.Options) *config.EvictTaint { return &o.EvictTaint }),
		nested("rollout", "The order in which workers are disrupted.", rollout, func(o *config.Options) *config.Rollout { return &o.Rollout }),
		nested("concurrency", "Limits on parallel work.", concurrency, func(o *config.Options) *config.Concurrency { return &o.Concurrency }),
	)
}
