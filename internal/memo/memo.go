// Package memo does a piece of work once for all the hosts that need it.
package memo

import "sync"

// Map holds a result for each key. Callers of one key wait for the first. The zero value is empty.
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

// Get keeps a failure too.
func (m *Map[T]) Get(key string, work func() (T, error)) (T, error) {
	e := m.lock(key)
	defer e.Unlock()
	if !e.done {
		e.value, e.err = work()
		e.done = true
	}
	return e.value, e.err
}

// FirstSuccess lets the next caller try after a failure, which may have been one host's alone.
func (m *Map[T]) FirstSuccess(key string, work func() (T, error)) (T, error) {
	e := m.lock(key)
	defer e.Unlock()
	if !e.done {
		e.value, e.err = work()
		e.done = e.err == nil
	}
	return e.value, e.err
}

// Forget has the next caller do the work again.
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
