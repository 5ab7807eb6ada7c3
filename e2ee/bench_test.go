package e2ee

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"testing"
	"time"
)

// BenchmarkMessage compares Protect plus Unprotect of 256 bytes with the one
// signature and one verification that they cannot do without. The two take turns
// and their medians are reported, so that a busy machine does not skew the ratio.
func BenchmarkMessage(b *testing.B) {
	plaintext := make([]byte, 256)
	public, private, err := ed25519.GenerateKey(nil)
	ok(b, err)
	for _, suite := range suites {
		b.Run(fmt.Sprintf("%#04x", suite.ID), func(b *testing.B) {
			members := newGroup(b, Suite(suite.ID), 2)
			var message, signature []time.Duration
			b.ReportAllocs()
			for b.Loop() {
				start := time.Now()
				must(members[1].Unprotect(must(members[0].Protect(plaintext, nil))))
				middle := time.Now()
				ed25519.Verify(public, plaintext, ed25519.Sign(private, plaintext))
				message, signature = append(message, middle.Sub(start)), append(signature, time.Since(middle))
			}
			b.ReportMetric(median(message), "ns/op")
			b.ReportMetric(median(message)/median(signature), "x-Ed25519")
		})
	}
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}

// BenchmarkGroupOf200 uses the hybrid suite and the costliest tree: nobody but
// the creator has committed, so a path secret is encrypted to each member.
func BenchmarkGroupOf200(b *testing.B) {
	alice := newClient(SuiteHybrid, "alice")
	alice.Group = must(Create(SuiteHybrid, alice.id, []byte("group")))
	var others []*client
	for i := range 199 {
		others = append(others, newClient(SuiteHybrid, fmt.Sprint("member ", i)))
	}
	run := func(name string, step func() (output []byte)) {
		b.Run(name, func(b *testing.B) {
			var output []byte
			for b.Loop() {
				output = step()
			}
			b.ReportMetric(float64(len(output)), "bytes")
		})
	}
	run("AddAll", func() []byte {
		_, _, welcome := alice.propose(b, Change{}, others...)
		return welcome
	})

	bob := others[198]
	staged, _, welcome := alice.propose(b, Change{}, others...)
	ok(b, alice.Apply(staged))
	bob.join(b, welcome)
	_, commit, _ := alice.propose(b, Change{})
	epoch, ratchets := bob.SaveEpoch(), bob.SaveRatchets()
	run("Join", func() []byte {
		bob.join(b, welcome)
		return welcome
	})
	run("Commit", func() []byte {
		_, commit, _ := alice.propose(b, Change{})
		return commit
	})
	run("Stage", func() []byte {
		must(bob.Stage(commit, anybody))
		return commit
	})
	run("Restore", func() []byte {
		must(Restore(bob.id, epoch, ratchets))
		return epoch
	})
	run("SaveEpoch", bob.SaveEpoch)
	bob.hears(b, alice.say("hi"), "hi")
	run("SaveRatchets", bob.SaveRatchets)
}
