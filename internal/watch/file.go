package watch

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nodectl/nodectl/config"
)

// pollEvery is how often the file is read. Polling, unlike inotify, also notices when a mounted ConfigMap's link is replaced.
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

// Cluster returns the last good version.
func (f *File) Cluster() *config.Cluster { return f.good.Load().cluster }

// acceptFunc gets a new version, or the error from loading it. If it returns true, that version becomes the last good one.
type acceptFunc func(*config.Cluster, error) bool

// follow offers each new version until ctx ends.
func (f *File) follow(ctx context.Context, accept acceptFunc) {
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
		f.offer(sources, err, accept)
	}
}

// catchUp offers the file if it changed while the watcher stood by, and reports whether it was accepted.
func (f *File) catchUp(accept acceptFunc) bool {
	sources, err := f.read()
	return !same(sources, f.good.Load().sources) && f.offer(sources, err, accept)
}

func (f *File) offer(sources []config.Source, err error, accept acceptFunc) bool {
	var cluster *config.Cluster
	if err == nil {
		cluster, err = f.load(sources)
	}
	accepted := accept(cluster, err)
	if accepted {
		f.good.Store(&version{sources, cluster})
	}
	return accepted
}

func same(a, b []config.Source) bool {
	return slices.EqualFunc(a, b, func(x, y config.Source) bool { return bytes.Equal(x.Data, y.Data) })
}
