package schedule

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// ratchet is one sender's chain of message keys (§9.1).
type ratchet struct {
	generation uint32 // of secret
	secret     []byte
	skipped    []skippedKey // oldest first
}

// skippedKey is the key of a message that a later one overtook.
type skippedKey struct {
	generation uint32
	key        ciphersuite.MessageKey
}

// use has the contract of SecretTree.Use.
func (r *ratchet) use(suite *ciphersuite.Suite, generation uint32, use func(ciphersuite.MessageKey) error) error {
	switch {
	case generation < r.generation:
		return r.useSkipped(generation, use)
	case generation-r.generation > limit.GenerationJump:
		return refusal.ErrTooFarAhead
	case generation == math.MaxUint32:
		return refusal.Limit("the sender has used all its keys in this epoch")
	}

	ahead := ratchet{generation: r.generation, secret: bytes.Clone(r.secret)}
	for ahead.generation < generation {
		skipped := skippedKey{generation: ahead.generation}
		skipped.key = ahead.step(suite)
		ahead.skipped = append(ahead.skipped, skipped)
	}
	key := ahead.step(suite)
	defer key.Wipe()
	if err := use(key); err != nil {
		ahead.wipe()
		return err
	}

	clear(r.secret)
	r.generation, r.secret, r.skipped = ahead.generation, ahead.secret, append(r.skipped, ahead.skipped...)
	r.drop(0, max(0, len(r.skipped)-limit.SkippedKeys))
	return nil
}

func (r *ratchet) useSkipped(generation uint32, use func(ciphersuite.MessageKey) error) error {
	at := slices.IndexFunc(r.skipped, func(s skippedKey) bool { return s.generation == generation })
	if at < 0 {
		return refusal.ErrConsumed
	}
	if err := use(r.skipped[at].key); err != nil {
		return err
	}
	r.drop(at, at+1)
	return nil
}

// step returns the key of the current generation and moves to the next.
func (r *ratchet) step(suite *ciphersuite.Suite) ciphersuite.MessageKey {
	secret, context := r.secret, binary.BigEndian.AppendUint32(nil, r.generation)
	defer clear(secret)
	r.secret = suite.ExpandWithLabel(secret, "secret", context, len(secret))
	r.generation++
	return suite.MessageKey(secret, context)
}

// drop overwrites and forgets skipped[from:to].
func (r *ratchet) drop(from, to int) {
	for _, s := range r.skipped[from:to] {
		s.key.Wipe()
	}
	r.skipped = slices.Delete(r.skipped, from, to)
}

func (r *ratchet) wipe() {
	clear(r.secret)
	r.drop(0, len(r.skipped))
}

func (r *ratchet) code(c *codec.Codec, suite *ciphersuite.Suite) {
	codec.Uint(c, &r.generation)
	suite.CodeSecret(c, &r.secret)
	codec.Vector(c, &r.skipped, func(c *codec.Codec, s *skippedKey) {
		codec.Uint(c, &s.generation)
		suite.CodeMessageKey(c, &s.key)
	})
}
