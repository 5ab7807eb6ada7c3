package vaultfile

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/airdress/airdress/internal/vault"
)

// Deferred commits share one transaction, off the path of the items that they hold.
const (
	longestDeferral = 50 * time.Millisecond
	// Past enoughDeferred bytes they are written at once. Past mostDeferred, their callers wait for the disk.
	enoughDeferred = 512 << 10
	mostDeferred   = 4 << 20
)

// deferred holds changes that are not written yet. It is safe for concurrent use.
type deferred struct {
	// write is called on a goroutine of its own when they are due.
	write func()

	mu     sync.Mutex // guards the fields below
	rows   map[string][]byte
	size   int
	due    *time.Timer
	broken error
}

// add reports whether so much is held that the caller must write it.
func (d *deferred) add(changes []vault.Row) (full bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.broken != nil {
		return false, d.broken
	}
	if d.rows == nil {
		d.rows, d.due = map[string][]byte{}, time.AfterFunc(longestDeferral, d.write)
	}
	before := d.size
	for _, row := range changes {
		d.rows[string(row.Key)], d.size = row.Value, d.size+len(row.Value)
	}
	if before <= enoughDeferred && d.size > enoughDeferred {
		d.due.Reset(0)
	}
	return d.size > mostDeferred, nil
}

// take returns what is held, in order of key.
func (d *deferred) take() (changes []vault.Row, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rows == nil || d.broken != nil {
		return nil, d.broken
	}
	for _, key := range slices.Sorted(maps.Keys(d.rows)) {
		changes = append(changes, vault.Row{Key: []byte(key), Value: d.rows[key]})
	}
	d.due.Stop()
	d.rows, d.size = nil, 0
	return changes, nil
}

// fail makes every later call return err, so that nothing is read or written after a gap.
func (d *deferred) fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken = err
}
