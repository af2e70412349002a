package redact

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodectl/nodectl/config"
)

// BenchmarkText redacts a kubelet's log, for files whose hosts have few and many values in their environment.
func BenchmarkText(b *testing.B) {
	var log strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&log, `Jan 02 10:00:%02d n1 kubelet[7]: E0102 status.go:%d] "Failed to watch" err="Get \"https://192.0.2.1:6443/api/v1/nodes?limit=500\": connection refused" pod="default/web-%[2]d"`+"\n", i%60, i)
	}
	for _, hosts := range []int{0, 1, 1000} {
		cluster := &config.Cluster{}
		for i := range hosts {
			cluster.Hosts = append(cluster.Hosts, &config.Host{Environment: map[string]string{"KEY": fmt.Sprintf("%x-value", i*7919)}})
		}
		redactor := New(cluster)
		b.Run(fmt.Sprint(hosts, " values"), func(b *testing.B) {
			b.SetBytes(int64(log.Len()))
			for b.Loop() {
				redactor.Text(log.String())
			}
		})
	}
}
