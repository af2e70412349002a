package distro

import "sync"

// memo does a piece of work once for all the hosts that need it. A failure is
// not kept, since it may have been that one host's.
type memo[T any] struct {
	mu      sync.Mutex
	entries map[string]*memoEntry[T]
}

type memoEntry[T any] struct {
	sync.Mutex
	value T
	done  bool
}

func (m *memo[T]) get(key string, work func() (T, error)) (T, error) {
	m.mu.Lock()
	if m.entries == nil {
		m.entries = map[string]*memoEntry[T]{}
	}
	entry := m.entries[key]
	if entry == nil {
		entry = &memoEntry[T]{}
		m.entries[key] = entry
	}
	m.mu.Unlock()

	entry.Lock()
	defer entry.Unlock()
	var err error
	if !entry.done {
		entry.value, err = work()
		entry.done = err == nil
	}
	return entry.value, err
}
