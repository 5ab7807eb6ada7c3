package protocol

import "sync"

// Memo remembers the results of a pure function, up to a bound at which it starts over. The zero Memo is ready, and safe for concurrent use.
type Memo[K comparable, V any] struct {
	mu    sync.RWMutex // guards known
	known map[K]V
}

// Of returns compute's result for a key.
func (m *Memo[K, V]) Of(key K, compute func() V) V {
	const most = 4096
	m.mu.RLock()
	value, found := m.known[key]
	m.mu.RUnlock()
	if found {
		return value
	}
	value = compute()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil || len(m.known) == most {
		m.known = map[K]V{}
	}
	m.known[key] = value
	return value
}
