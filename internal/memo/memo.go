// Package memo caches results, so that work is done once for all the hosts that need it.
package memo

import "sync"

// Map holds a result for each key. Concurrent callers with the same key wait for the first one. The zero value is
// an empty Map.
type Map[T any] struct {
	mu      sync.Mutex
	entries map[string]*entry[T]
}

type entry[T any] struct {
	sync.Mutex
	done  bool
	value T
	err   error
}

// Get returns the result for a key, and calls work if there is none yet. An error is cached too.
func (m *Map[T]) Get(key string, work func() (T, error)) (T, error) {
	e := m.lock(key)
	defer e.Unlock()
	if !e.done {
		e.value, e.err = work()
		e.done = true
	}
	return e.value, e.err
}

// FirstSuccess works like Get, but does not cache an error, because it may affect only one host.
func (m *Map[T]) FirstSuccess(key string, work func() (T, error)) (T, error) {
	e := m.lock(key)
	defer e.Unlock()
	if !e.done {
		e.value, e.err = work()
		e.done = e.err == nil
	}
	return e.value, e.err
}

// Forget removes the result for a key, so that the next caller does the work again.
func (m *Map[T]) Forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}

func (m *Map[T]) lock(key string) *entry[T] {
	m.mu.Lock()
	if m.entries == nil {
		m.entries = map[string]*entry[T]{}
	}
	if m.entries[key] == nil {
		m.entries[key] = &entry[T]{}
	}
	e := m.entries[key]
	m.mu.Unlock()
	e.Lock()
	return e
}
