package common

import "runtime"

// Headroom spaces out the collections of a busy server, until release is called. Its live heap is a few
// megabytes, so Go would collect hundreds of times a second. The memory that it counts is never touched.
// It spaces out the runtime's timed wake-ups too.
func Headroom() (release func()) {
	lengthenNaps()
	ballast := make([]byte, 16<<20)
	return func() { runtime.KeepAlive(ballast) }
}
