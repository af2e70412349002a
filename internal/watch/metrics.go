package watch

import (
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics is what a watcher tells Prometheus and the kubelet's probes.
type Metrics struct {
	registry                    *prometheus.Registry
	patches, failures, backoffs prometheus.Counter
	active, fileValid           prometheus.Gauge
	syncing                     atomic.Bool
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
		registry:  registry,
		patches:   counter("patches_total", "Nodes put right."),
		failures:  counter("failures_total", "Patches, lists and watches that failed."),
		backoffs:  counter("backoffs_total", "Times a key was left alone because something keeps putting it back."),
		active:    gauge("active", "1 while this process enforces the file, 0 while it stands by."),
		fileValid: gauge("file_valid", "0 while the file on disk is refused and an older one is in force."),
	}
	m.fileValid.Set(1)
	return m
}

// Handler serves /metrics, /healthz and /readyz. A watcher that stands by is ready.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if m.syncing.Load() {
			http.Error(w, "the Nodes are not yet listed", http.StatusServiceUnavailable)
		}
	})
	return mux
}
