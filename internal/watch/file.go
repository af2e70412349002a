package watch

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodectl/nodectl/config"
)

// pollEvery is how often the file is read. Polling, unlike inotify, also sees a mounted ConfigMap's swapped link.
const pollEvery = 300 * time.Millisecond

// File is a cluster file that may change.
type File struct {
	read func() ([]config.Source, error)
	load func([]config.Source) (*config.Cluster, error)
	good atomic.Pointer[version]
}

type version struct {
	sources []config.Source
	cluster *config.Cluster
}

// OpenFile loads the file for the first time.
func OpenFile(read func() ([]config.Source, error), load func([]config.Source) (*config.Cluster, error)) (*File, error) {
	sources, err := read()
	if err != nil {
		return nil, err
	}
	cluster, err := load(sources)
	file := &File{read: read, load: load}
	file.good.Store(&version{sources, cluster})
	return file, err
}

// Cluster is the last good version.
func (f *File) Cluster() *config.Cluster { return f.good.Load().cluster }

// taker is offered a new version, or what is wrong with it. One that it takes becomes the last good one.
type taker func(*config.Cluster, error) bool

// follow offers each new version until ctx ends.
func (f *File) follow(ctx context.Context, take taker) {
	offered := f.good.Load().sources
	previous := offered
	for tick := time.Tick(pollEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		sources, err := f.read()
		// A file that is being written can be valid and lack half its hosts, so it must read the same twice.
		if steady := same(sources, previous); !steady || same(sources, offered) {
			previous = sources
			continue
		}
		offered = sources
		f.offer(sources, err, take)
	}
}

// catchUp offers the file if it has changed, as it may have while a watcher stood by, and reports whether it was taken.
func (f *File) catchUp(take taker) bool {
	sources, err := f.read()
	return !same(sources, f.good.Load().sources) && f.offer(sources, err, take)
}

func (f *File) offer(sources []config.Source, err error, take taker) bool {
	var cluster *config.Cluster
	if err == nil {
		cluster, err = f.load(sources)
	}
	taken := take(cluster, err)
	if taken {
		f.good.Store(&version{sources, cluster})
	}
	return taken
}

func same(a, b []config.Source) bool {
	return slices.EqualFunc(a, b, func(x, y config.Source) bool { return bytes.Equal(x.Data, y.Data) })
}
