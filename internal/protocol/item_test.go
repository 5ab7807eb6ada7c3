package protocol_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func keyOf(seed byte) (ed25519.PublicKey, ed25519.PrivateKey) {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return key.Public().(ed25519.PublicKey), key
}

func signBatch(key ed25519.PrivateKey, size int) []protocol.Item {
	batch := make([]protocol.Unsigned, size)
	for i := range batch {
		batch[i] = protocol.Unsigned{Header: protocol.Header{Kind: protocol.KindSealed, Counter: uint64(i)}, Body: fmt.Append(nil, "body ", i)}
	}
	return protocol.Sign(key, batch...)
}

func check(v *protocol.Verifier, key ed25519.PublicKey, item protocol.Item) error {
	return errors.Join(Failure(item.Open()), v.Verify(key, &item))
}

func TestEveryItemOfABatchVerifiesUnderOneSignature(t *testing.T) {
	t.Parallel()
	public, key := keyOf(1)
	other, _ := keyOf(2)
	for _, size := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 63, 64, 65, 129, protocol.MaxBatch - 1, protocol.MaxBatch} {
		var v protocol.Verifier
		items := signBatch(key, size)
		for _, item := range slices.Backward(items) {
			Check(t, check(&v, public, Must(protocol.Decode[protocol.Item](protocol.Encode(item)))(t)))
			Same(t, item.Signature, items[0].Signature...)
		}
		Refused(t, check(&v, other, items[0]), fault.Unverified)
	}
}

func TestAChangedItemNeverVerifies(t *testing.T) {
	t.Parallel()
	public, key := keyOf(1)
	rapid.Check(t, func(r *rapid.T) {
		items := signBatch(key, rapid.IntRange(2, 40).Draw(r, "size"))
		i := rapid.IntRange(0, len(items)-1).Draw(r, "index")
		// A verifier that has seen the batch must be no easier to satisfy.
		var v protocol.Verifier
		v.Made(public, &items[i])
		flip := func(data []byte) []byte {
			data = bytes.Clone(data)
			data[rapid.IntRange(0, len(data)-1).Draw(r, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(r, "bit")
			return data
		}
		for name, change := range []func(*protocol.Item){
			func(it *protocol.Item) { it.Header = flip(it.Header) },
			func(it *protocol.Item) { it.Body = flip(it.Body) },
			func(it *protocol.Item) { it.Signature = flip(it.Signature) },
			func(it *protocol.Item) { it.Signature = it.Signature[1:] },
			func(it *protocol.Item) { it.Proof.Siblings = flip(it.Proof.Siblings) },
			func(it *protocol.Item) { it.Proof.Siblings = it.Proof.Siblings[1:] },
			func(it *protocol.Item) { it.Proof.Sides = flip([]byte{it.Proof.Sides})[0] },
			func(it *protocol.Item) { it.Proof = items[(i+1)%len(items)].Proof },
			func(it *protocol.Item) { it.Proof = protocol.Proof{} },
		} {
			item := items[i]
			if change(&item); !fault.Is(check(&v, public, item), fault.Unverified) {
				r.Fatalf("change %d passed", name)
			}
		}
	})
}

func TestAChainTakesOnlyItsNextRecord(t *testing.T) {
	t.Parallel()
	var chain protocol.Chain
	h := protocol.Header{Device: protocol.ID{1}, Counter: 5, Epoch: protocol.Epoch{Number: 2}}
	first := chain.Next(protocol.Unsigned{Header: h}.Item(), 100)
	chain.Advance(&first, protocol.Encode(first))
	chain.Count(&h)

	next := chain.Next(protocol.Item{}, 50)
	Equal(t, next.At, 100)
	Equal(t, chain.Continues(&next), true)
	for _, wrong := range []protocol.Record{
		first, {Seq: 3, Previous: next.Previous, At: 100}, {Seq: 2, At: 100}, {Seq: 2, Previous: next.Previous, At: 99},
	} {
		Equal(t, chain.Continues(&wrong), false)
	}

	Refused(t, chain.Fresh(&h), fault.CounterStale)
	Refused(t, chain.Fresh(&protocol.Header{Device: h.Device, Counter: 6, Epoch: protocol.Epoch{Number: 1}}), fault.EpochStale)
	Check(t, chain.Fresh(&protocol.Header{Device: h.Device, Counter: 6, Epoch: protocol.Epoch{Generation: 1}}))
	Check(t, chain.Fresh(&protocol.Header{Device: protocol.ID{2}, Counter: 1, Epoch: h.Epoch}))
}

func TestPaddingShowsOnlyABucket(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Repeat("x", rapid.IntRange(0, protocol.MaxBody).Draw(r, "length"))
		bare, padded := len(protocol.Encode(text)), protocol.EncodePadded(text)
		if back, err := protocol.DecodePadded[string](padded); err != nil || back != text {
			r.Fatalf("it does not decode: %v", err)
		}
		if len(padded) < 256 || len(padded)%128 != 0 || len(padded)-bare >= max(256, bare/8) {
			r.Fatalf("%d bytes are padded to %d", bare, len(padded))
		}
	})
	buckets := map[int]bool{}
	for length := 8 << 10; length < 16<<10-8; length += 61 {
		buckets[len(protocol.EncodePadded(make([]byte, length)))] = true
	}
	Equal(t, len(buckets), 8)
}

func TestDecodingIsStrict(t *testing.T) {
	t.Parallel()
	type value struct {
		N  int         `cbor:"1,keyasint"`
		ID protocol.ID `cbor:"2,keyasint"`
	}
	Equal(t, Must(protocol.Decode[value]([]byte("\xa1\x01\x07")))(t).N, 7)
	for name, data := range map[string]string{
		"unknown field": "\xa1\x03\x07", "repeated key": "\xa2\x01\x07\x01\x08", "trailing byte": "\xa1\x01\x07\x00",
		"open length": "\xbf\x01\x07\xff", "tag": "\xa1\x01\xc1\x07", "short id": "\xa1\x02\x41\x00", "cut short": "\xa1\x01",
	} {
		if _, err := protocol.Decode[value]([]byte(data)); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
