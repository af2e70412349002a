package watch_test

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/kube"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/watch"
)

// fixture is a watcher, with its file and its cluster in memory. It runs on synctest's clock.
type fixture struct {
	t       *testing.T
	watcher *watch.Watcher
	logs    *logtest.Hook

	mu                           sync.Mutex
	file                         string
	nodes                        map[string]*corev1.Node
	sets                         []*appsv1.DaemonSet
	events                       kube.NodeEvents
	patches                      int
	accessErr, setsErr, patchErr error
}

func readyNode(name string, labels ...string) *corev1.Node {
	node := &corev1.Node{}
	node.Name, node.Labels = name, map[string]string{}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		node.Labels[key] = value
	}
	return node
}

func newFixture(t *testing.T, text string, nodes ...*corev1.Node) *fixture {
	f := &fixture{t: t, file: text, nodes: map[string]*corev1.Node{}}
	for _, node := range nodes {
		f.nodes[node.Name] = node
	}
	file, err := watch.OpenFile(f.read, func(sources []config.Source) (*config.Cluster, error) { return loader.Load(sources, nil) })
	require.NoError(t, err)
	log := logrus.New()
	log.SetOutput(io.Discard)
	f.logs, f.watcher = logtest.NewLocal(log), &watch.Watcher{API: f, File: file, Log: log, Metrics: watch.NewMetrics()}
	return f
}

// start runs the watcher until the test ends, and returns once it is idle.
func (f *fixture) start() *fixture {
	done := make(chan error)
	go f.watcher.MonitorAccess(f.t.Context(), kube.Lease{})
	go func() { done <- f.watcher.Run(f.t.Context()) }()
	f.t.Cleanup(func() { require.NoError(f.t, <-done) })
	synctest.Wait()
	return f
}

// after changes the file or the cluster, and lets some time pass.
func (f *fixture) after(d time.Duration, change func()) {
	f.mu.Lock()
	change()
	f.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
}

func (f *fixture) write(text string) { f.after(time.Second, func() { f.file = text }) }

func (f *fixture) put(node *corev1.Node) { f.after(0, func() { f.store(node) }) }

func (f *fixture) store(node *corev1.Node) {
	before := f.nodes[node.Name]
	f.nodes[node.Name] = node
	f.events.Changed(before, node)
}

func (f *fixture) get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	f.watcher.Metrics.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func (f *fixture) metric(name string) string {
	_, rest, found := strings.Cut(f.get("/metrics").Body.String(), "\nnodectl_"+name+" ")
	require.True(f.t, found, name)
	return strings.Fields(rest)[0]
}

// logged counts the log messages that contain the text.
func (f *fixture) logged(text string) int {
	return len(slices.DeleteFunc(f.logs.AllEntries(), func(e *logrus.Entry) bool { return !strings.Contains(e.Message, text) }))
}

func (f *fixture) read() ([]config.Source, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return []config.Source{{Name: "cluster.yaml", Data: []byte(f.file)}}, nil
}

func (f *fixture) Follow(_ context.Context, events kube.NodeEvents) (kube.NodeCache, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.events = events
	return f, nil
}

func (f *fixture) Node(name string) *corev1.Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nodes[name]
}

func (f *fixture) Nodes() []*corev1.Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.nodes))
}

func (f *fixture) DaemonSets(context.Context) ([]*appsv1.DaemonSet, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sets, f.setsErr
}

func (f *fixture) CheckAccess(context.Context, kube.Lease) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.accessErr
}

func (f *fixture) Converge(_ context.Context, n *plan.Node) (*corev1.Node, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.patchErr != nil {
		return nil, f.patchErr
	}
	f.patches++
	f.store(n.After)
	return n.After, nil
}
