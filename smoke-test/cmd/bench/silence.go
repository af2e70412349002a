//go:build linux

package main

import (
	"context"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/nodectl/nodectl/smoke-test/bed"
)

// silence is the longest time between two answers.
type silence struct {
	mu      sync.Mutex
	last    time.Time
	longest time.Duration
}

func (s *silence) end() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.longest, s.last = max(s.longest, time.Since(s.last)), time.Now()
	return s.longest
}

// listen reads an object from etcd through the endpoint and through each controller, on a new connection every time.
// stop returns the longest silence of the endpoint, and the longest in which no controller answered.
func (c *cluster) listen(ctx context.Context) (stop func() (endpoint, all time.Duration), err error) {
	config, err := c.controllers[0].RESTConfig(ctx)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DialContext: c.DialContext, TLSClientConfig: tlsConfig, DisableKeepAlives: true}}
	tlsConfig.NextProtos = []string{"http/1.1"}
	endpoint, all := &silence{last: time.Now()}, &silence{last: time.Now()}
	servers := map[string]*silence{bed.Endpoint: endpoint}
	for _, h := range c.controllers {
		servers[h.Address+":6443"] = all
	}
	ctx, cancel := context.WithCancel(ctx)
	var asking sync.WaitGroup
	asking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(lookEvery) {
			for server, s := range servers {
				asking.Go(func() {
					if answers(ctx, client, server) {
						s.end()
					}
				})
			}
		}
	})
	return func() (time.Duration, time.Duration) {
		defer asking.Wait()
		defer cancel()
		return endpoint.end(), all.end()
	}, nil
}

func answers(ctx context.Context, client *http.Client, server string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+server+"/api/v1/namespaces/default", nil)
	if err != nil {
		return false
	}
	reply, err := client.Do(request)
	return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
}
