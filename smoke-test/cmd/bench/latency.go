//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func spread(times []time.Duration) string {
	return fmt.Sprintf("median %s, worst %s, of %d", median(times).Round(100*time.Microsecond), slices.Max(times).Round(100*time.Microsecond), len(times))
}

// neighbour times another client's requests while nodectl edits every Node.
func (s *seeded) neighbour(ctx context.Context) error {
	ended := make(chan error)
	go func() {
		_, _, err := s.lap(s.editing(ctx, "", s.nodectl, "apply"))
		ended <- err
	}()
	var times []time.Duration
	for {
		began := time.Now()
		_, getErr := s.Client.CoreV1().Namespaces().Get(ctx, "default", meta.GetOptions{})
		times = append(times, time.Since(began))
		if getErr != nil {
			return errors.Join(getErr, <-ended)
		}
		select {
		case err := <-ended:
			fmt.Printf("\nanother client's GET while nodectl edits %d Nodes\n  %s\n", s.n, spread(times))
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// watch times how long a label that is removed by hand stays away.
func (s *seeded) watch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	watcher := s.command(ctx, s.nodectl, "watch")
	watcher.Dir = s.dir
	if err := watcher.Start(); err != nil {
		return err
	}
	var times []time.Duration
	nodes := s.Client.CoreV1().Nodes()
	for i := range 21 {
		name := fmt.Sprintf("n%04d", s.n-1-i)
		node, err := nodes.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"labels":{"rack":null}}}`), meta.PatchOptions{})
		began := time.Now()
		for ; err == nil && node.Labels["rack"] == ""; time.Sleep(time.Millisecond) {
			node, err = nodes.Get(ctx, name, meta.GetOptions{})
		}
		if err != nil {
			return err
		}
		times = append(times, time.Since(began))
	}
	fmt.Printf("\nwatch, %d Nodes\n  first repair %s after starting; later ones: %s; %d MB\n",
		s.n, times[0].Round(time.Millisecond), spread(times[1:]), peakMemory(watcher.Process.Pid))
	return errors.Join(watcher.Process.Signal(syscall.SIGTERM), watcher.Wait())
}
