// Package seeded makes a package's property tests repeatable.
package seeded

import (
	"flag"
	"testing"

	_ "pgregory.net/rapid" // declares the flags
)

// Main is a TestMain that fixes rapid's seed. Flags on the command line override it.
func Main(m *testing.M) {
	if flag.Set("rapid.seed", "7447") != nil || flag.Set("rapid.nofailfile", "true") != nil {
		panic("rapid's flags have changed")
	}
	m.Run()
}
