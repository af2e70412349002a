package config

import (
	"errors"
	"math"
	"time"
)

// defaultOptions returns the defaults. They are k0sctl's, except that a drain keeps each pod's grace period.
func defaultOptions() Options {
	return Options{
		Wait:        Wait{Enabled: true},
		Drain:       Drain{Enabled: true, Force: true, IgnoreDaemonSets: true, DeleteEmptyDirData: true},
		EvictTaint:  EvictTaint{Taint: "k0sctl.k0sproject.io/evict=true", Effect: "NoExecute"},
		Concurrency: Concurrency{Limit: 30, WorkerDisruptionPercent: 10, Uploads: 5},
	}
}

func optionsShape() shape[patch[Options]] {
	wait := object("spec.options.wait",
		set("enabled", "Wait for Nodes to become Ready. The default is true.", boolean(), func(w *Wait) *bool { return &w.Enabled }))

	podSelector := checked(func(_ *decoder, text string) (string, error) {
		_, err := parseSelector(text)
		return text, err
	})
	drain := object("spec.options.drain",
		set("enabled", "Drain a Node before it is disrupted. The default is true.", boolean(), func(d *Drain) *bool { return &d.Enabled }),
		set("gracePeriod", "How long each pod has to stop. The default is the pod's own grace period.", optional(duration()), func(d *Drain) **time.Duration { return &d.GracePeriod }),
		set("timeout", "How long a drain may take. The default is 5m more than the longest grace period.", optional(duration()), func(d *Drain) **time.Duration { return &d.Timeout }),
		set("force", "Also evict pods that have no controller. The default is true.", boolean(), func(d *Drain) *bool { return &d.Force }),
		set("ignoreDaemonSets", "Go on past DaemonSet pods. The default is true.", boolean(), func(d *Drain) *bool { return &d.IgnoreDaemonSets }),
		set("deleteEmptyDirData", "Also evict pods that use emptyDir. The default is true.", boolean(), func(d *Drain) *bool { return &d.DeleteEmptyDirData }),
		set("skipWaitForDeleteTimeout", "Don't wait for a pod that was deleted longer ago than this.", duration(), func(d *Drain) *time.Duration { return &d.SkipWaitForDeleteTimeout }),
		set("podSelector", "Evict only the pods that match this selector.", podSelector, func(d *Drain) *string { return &d.PodSelector }),
	)

	fallback := defaultOptions().EvictTaint
	taint := checked(func(_ *decoder, text string) (string, error) {
		key, value, err := ParseTaint(text + ":" + fallback.Effect)
		if err != nil {
			return "", errors.New("expected a taint as key=value; its effect goes in effect")
		}
		return key.Name + "=" + value, nil
	})
	evictTaint := object("spec.options.evictTaint",
		set("enabled", "Taint a Node while it is disrupted.", boolean(), func(e *EvictTaint) *bool { return &e.Enabled }),
		set("taint", "The taint, as key=value.", orElse(taint, fallback.Taint), func(e *EvictTaint) *string { return &e.Taint }),
		set("effect", "The taint's effect. The default is NoExecute.", orElse(oneOf("taint effect", effects()...), fallback.Effect), func(e *EvictTaint) *string { return &e.Effect }),
		set("controllerWorkers", "Taint controller+worker Nodes too.", boolean(), func(e *EvictTaint) *bool { return &e.ControllerWorkers }),
	)

	count := integer(0, math.MaxInt32)
	concurrency := object("spec.options.concurrency",
		set("limit", "How many hosts are worked on at once. The default is 30, and 0 is no bound.", count, func(c *Concurrency) *int { return &c.Limit }),
		set("workerDisruptionPercent", "The share of workers that may be disrupted at once. The default is 10.", integer(0, 100), func(c *Concurrency) *int { return &c.WorkerDisruptionPercent }),
		set("uploads", "How many uploads run at once. The default is 5, and 0 is no bound.", count, func(c *Concurrency) *int { return &c.Uploads }),
	)

	return object("spec.options",
		set("prune", "Remove what this file once wrote and no longer names, as --prune does. It needs metadata.name.", boolean(), func(o *Options) *bool { return &o.Prune }),
		nested("wait", "Waiting for Nodes.", wait, func(o *Options) *Wait { return &o.Wait }),
		nested("drain", "Emptying a Node before a restart, upgrade or reset.", drain, func(o *Options) *Drain { return &o.Drain }),
		nested("evictTaint", "A taint that a Node carries while it is disrupted.", evictTaint, func(o *Options) *EvictTaint { return &o.EvictTaint }),
		nested("concurrency", "Bounds on parallel work.", concurrency, func(o *Options) *Concurrency { return &o.Concurrency }),
	)
}
