package watch

import (
	"maps"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nodectl/nodectl/internal/kube"
)

// Metrics is what a watcher reports to Prometheus and to the kubelet's probes.
type Metrics struct {
	registry                        *prometheus.Registry
	patches, failures, backoffs     prometheus.Counter
	active, fileValid, driftedNodes prometheus.Gauge
	// Each of these makes the watcher not ready.
	listing, noAccess, forbidden atomic.Bool
}

// NewMetrics starts all counts at zero.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(registry).NewCounter(prometheus.CounterOpts{Namespace: "nodectl", Name: name, Help: help})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(registry).NewGauge(prometheus.GaugeOpts{Namespace: "nodectl", Name: name, Help: help})
	}
	m := &Metrics{
		registry:     registry,
		patches:      counter("patches_total", "Successful patches of Nodes."),
		failures:     counter("failures_total", "Failed requests, and Nodes that could not be planned in full."),
		backoffs:     counter("backoffs_total", "Times a key was left alone because something keeps putting it back."),
		active:       gauge("active", "1 while this process enforces the file, 0 while it stands by."),
		driftedNodes: gauge("drifted_nodes", "Nodes that differ from the file and that watch could not or may not correct."),
		fileValid:    gauge("file_valid", "0 while the file on disk is refused and an older one is enforced."),
	}
	m.fileValid.Set(1)
	return m
}

// setProblems reports the Nodes that don't match the file.
func (m *Metrics) setProblems(all problems) {
	m.driftedNodes.Set(float64(len(all)))
	m.forbidden.Store(slices.ContainsFunc(slices.Collect(maps.Values(all)), kube.Forbidden))
}

// standBy clears what only an active watcher reports.
func (m *Metrics) standBy() {
	m.active.Set(0)
	m.listing.Store(false)
	m.setProblems(nil)
}

// Handler serves /metrics, /healthz and /readyz. A watcher that stands by is ready if it could take over.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case m.noAccess.Load():
			http.Error(w, "the API server doesn't answer, or refuses the credentials", http.StatusServiceUnavailable)
		case m.listing.Load():
			http.Error(w, "the Nodes are not listed yet", http.StatusServiceUnavailable)
		case m.forbidden.Load():
			http.Error(w, "the API server forbids patching a Node", http.StatusServiceUnavailable)
		}
	})
	return mux
}
