package e2ee

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"testing"
	"testing/cryptotest"

	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// fuzzEntrances repeats its randomness, so that every worker and every run has the same group.
func fuzzEntrances(t *testing.T) []entrance {
	t.Helper()
	cryptotest.SetGlobalRandom(t, 9420)
	return entrances(t, SuiteX25519AES128)
}

// FuzzEntrances splices bytes into a valid input. No changed message is accepted.
// Saved state gets a fresh checksum, so it may be, but must be safe to use.
func FuzzEntrances(f *testing.F) {
	for which := range uint8(8) {
		f.Add(which, uint16(0), uint8(0), []byte{})
		f.Add(which, uint16(5), uint8(1), []byte{0xbf, 0xff, 0xff, 0xff})
		f.Add(which, uint16(200), uint8(2), []byte{0, 0})
	}
	var all []entrance
	f.Fuzz(func(t *testing.T, which uint8, at uint16, cut uint8, insert []byte) {
		if all == nil {
			all = fuzzEntrances(t)
		}
		e := all[int(which)%len(all)]
		input := splice(e.valid, at, cut, insert)
		if end := len(input) - sha256.Size; e.saved && end >= 0 {
			sum := sha256.Sum256(input[:end])
			copy(input[end:], sum[:])
		}
		err, unchanged := e.accept(input), bytes.Equal(input, e.valid)
		if unchanged || !e.saved {
			same(t, "accepted", err == nil, unchanged)
		}
	})
}

// FuzzSignedCommit has a member sign any commit that decodes. Only the original is accepted.
func FuzzSignedCommit(f *testing.F) {
	f.Add(uint16(0), uint8(0), []byte{})
	f.Add(uint16(8), uint8(1), []byte{3})
	var alice, bob *client
	var commit []byte
	f.Fuzz(func(t *testing.T, at uint16, cut uint8, insert []byte) {
		if alice == nil {
			cryptotest.SetGlobalRandom(t, 9420)
			alice, bob, _ = trio(t)
			_, commit, _ = alice.propose(t, Change{Remove: []uint32{2}}, newClient(alice.Suite(), "dave"))
		}
		signed := alice.resign(t, commit, func(c *wire.Content) {
			var changed wire.Commit
			if codec.Decode(splice(codec.Encode(c.Commit), at, cut, insert), &changed) == nil {
				c.Commit = &changed
			}
		})
		staged, err := bob.Stage(signed, anybody)
		if err != nil || !staged.RemovesSelf() {
			same(t, "accepted", err == nil, bytes.Equal(signed, commit))
		}
	})
}

// FuzzDecodingIsCanonical guards what signatures rely on: one value has one encoding.
func FuzzDecodingIsCanonical(f *testing.F) {
	for _, e := range entrances(f, SuiteX25519AES128) {
		f.Add(e.valid)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, v := range []codec.Value{&wire.Message{}, &wire.RatchetTree{}, &wire.GroupSecrets{}, &wire.Commit{}} {
			if codec.Decode(data, v) == nil {
				sameBytes(t, "encoding", codec.Encode(v), data)
			}
		}
	})
}

func splice(data []byte, at uint16, cut uint8, insert []byte) []byte {
	from := int(at) % (len(data) + 1)
	return slices.Concat(data[:from], insert, data[min(len(data), from+int(cut)):])
}
