package protocol

import (
	"cmp"
	"crypto/ed25519"

	"github.com/airdress/airdress/internal/fault"
)

// Kind says what an item's body is.
type Kind uint8

// The kinds of item.
const (
	// KindEntry is a roster entry, in the clear.
	KindEntry Kind = 1 + iota
	// KindCommit moves a group to its next epoch. Its body is a Commit.
	KindCommit
	// KindRejoin asks to be added to a group again. Its body is a key package.
	KindRejoin
	// KindUnassign takes Header.Subject out of a conversation. It has no body,
	// and no signature if a sign-in asked for it.
	KindUnassign
	// KindChat is an MLS private message in a conversation.
	KindChat
	// KindSealed is a bus item, sealed under its epoch's key.
	KindSealed
	// KindOpen is a bus item of an open topic, in the clear. It has no signature if a hosted assistant wrote it.
	KindOpen
)

// Epoch names a state of a group. The zero Epoch is that of a group not yet made.
type Epoch struct {
	_ struct{} `cbor:",toarray"`
	// Generation counts the commits that have resumed an earlier epoch, and Number is MLS's.
	Generation uint64
	Number     uint64
}

// Next returns the epoch that a commit in e leads to.
func (e Epoch) Next() Epoch { return Epoch{Generation: e.Generation, Number: e.Number + 1} }

// Compare orders epochs by time.
func (e Epoch) Compare(other Epoch) int {
	return cmp.Or(cmp.Compare(e.Generation, other.Generation), cmp.Compare(e.Number, other.Number))
}

// Header is the signed part of an item, and all of it that the operator can read.
// The fields up to Body are laid out by position, and the rest follow as CBOR if any is set.
type Header struct {
	Airdress Hash  `cbor:"-"`
	Log      LogID `cbor:"-"`
	ID       ID    `cbor:"-"`
	Kind     Kind  `cbor:"-"`
	Device   ID    `cbor:"-"`
	// Session is the keyed hash of the writing session's device and name.
	Session ID `cbor:"-"`
	// Epoch is the group's epoch in which the body was sealed. It must be the current one.
	Epoch Epoch `cbor:"-"`
	// Counter rises with everything that the device signs; see RunCounter.
	Counter uint64 `cbor:"-"`
	// Roster is the newest roster entry that the device knew. It must be the current one.
	Roster Head `cbor:"-"`
	// Seen is the newest record of this log that the device knew.
	Seen Head `cbor:"-"`
	// Body is the hash of the item's body. Sign sets it.
	Body Hash `cbor:"-"`

	// Digest is a keyed hash of the plaintext, by which a repeat is known though it is sealed afresh.
	Digest ID `cbor:"12,keyasint,omitzero"`
	// Answers is the request that this item grants. It must be open.
	Answers Code `cbor:"13,keyasint,omitzero"`
	// Members is who is in the group after a commit, and Added those of them whom it welcomes.
	Members []ID `cbor:"14,keyasint,omitempty"`
	Added   []ID `cbor:"15,keyasint,omitempty"`
	// Subject is the device that an unassignment concerns.
	Subject ID `cbor:"16,keyasint,omitzero"`
	// Act and Fence are a bus item's preconditions.
	Act   *Act   `cbor:"17,keyasint,omitempty"`
	Fence *Fence `cbor:"18,keyasint,omitempty"`
	// Resumes makes a commit build on an earlier MLS epoch, past commits that its writer could
	// not apply. On epoch 0 it is the first of a new MLS group, which only a phone may start.
	Resumes *uint64 `cbor:"19,keyasint,omitempty"`
	// Again means that the item was sent before, under this ID and a lower Counter.
	Again bool `cbor:"20,keyasint,omitempty"`
	// Naming is in the bus's first commit. It is the check value of the naming key, which newcomers are handed by others.
	Naming Hash `cbor:"21,keyasint,omitzero"`
}

// NextEpoch returns the epoch that a commit leads to.
func (h *Header) NextEpoch() Epoch {
	if h.Resumes != nil {
		return Epoch{Generation: h.Epoch.Generation + 1, Number: *h.Resumes + 1}
	}
	return h.Epoch.Next()
}

// Restarts reports whether the item is the first commit of a new MLS group in an old log.
func (h *Header) Restarts() bool { return h.Resumes != nil && *h.Resumes == 0 }

// Does reports whether the item has an act with this verb.
func (h *Header) Does(verb Verb) bool { return h.Act != nil && h.Act.Verb == verb }

// Attested reports whether the item rests on the operator's word, with no device's signature.
func (h *Header) Attested() bool {
	return (h.Kind == KindUnassign || h.Kind == KindOpen) && h.Device == ID{}
}

// Remembered reports whether the operator keeps the item's id, to give a repeat the first answer.
// It does for all but a topic's items without a Digest, which no caller will repeat.
func (h *Header) Remembered() bool { return h.Log.Kind() != TopicKind || h.Digest != ID{} }

// RunCounter returns the first counter of a device's run. A device stores a
// higher run each time it starts, so counters never repeat and none is stored.
func RunCounter(run uint64) uint64 { return run << 40 }

// Run returns the run of its device in which the item was signed.
func (h *Header) Run() uint64 { return h.Counter / RunCounter(1) }

// Commit is the body of a KindCommit item: everything that an epoch needs, in one append.
type Commit struct {
	Message []byte `cbor:"1,keyasint"`
	Welcome []byte `cbor:"2,keyasint,omitempty"`
	// Handover is what those welcomed need to know, sealed under a key of the new epoch.
	Handover []byte `cbor:"3,keyasint,omitempty"`
	// Escrow holds bus keys for whoever has the recovery code.
	Escrow []byte `cbor:"4,keyasint,omitempty"`
}

// Item is one write. It verifies alone, though its signature covers a batch.
type Item struct {
	// Header is kept as the bytes that were signed.
	Header    []byte
	Body      []byte
	Proof     Proof
	Signature []byte
}

// Unsigned is an item before its batch is signed.
type Unsigned struct {
	Header Header
	Body   []byte
}

// Item binds the body to the header. The result has no signature.
func (u Unsigned) Item() Item {
	u.Header.Body = Sum("body", u.Body)
	return Item{Header: u.Header.encode(), Body: u.Body}
}

// Open decodes the header and checks the body against it. It checks no signature.
func (it *Item) Open() (*Header, error) {
	var header Header
	if err := header.decode(it.Header); err != nil {
		return nil, fault.New(fault.Unverified, "an item's header is malformed: %v", err)
	}
	if header.Body != Sum("body", it.Body) {
		return nil, fault.New(fault.Unverified, "an item's body is not the one that was signed")
	}
	return &header, nil
}

// Hash identifies the item by its signed content.
func (it *Item) Hash() Hash { return Sum("leaf", it.Header) }

// Sign makes one signature, over the Merkle root of a batch of 1 to MaxBatch items.
func Sign(key ed25519.PrivateKey, batch ...Unsigned) []Item {
	items, leaves := make([]Item, len(batch)), make([]Hash, len(batch))
	for i, unsigned := range batch {
		items[i] = unsigned.Item()
		leaves[i] = items[i].Hash()
	}
	root, proofs := merkleTree(leaves)
	signature := ed25519.Sign(key, Statement("batch", root[:]))
	for i := range items {
		items[i].Proof, items[i].Signature = proofs[i], signature
	}
	return items
}

// Statement returns the bytes to sign for one purpose. No MLS SignContent starts this way.
func Statement(label string, content []byte) []byte {
	return append([]byte(LabelPrefix+label+"\x00"), content...)
}

// Verifier checks items' signatures, once a batch. The zero value is ready; it
// is not safe for concurrent use.
type Verifier struct {
	proven map[signedRoot]struct{}
	nodes  nodeCache
}

type signedRoot struct {
	key       [ed25519.PublicKeySize]byte
	root      Hash
	signature [ed25519.SignatureSize]byte
}

// Verify checks that key signed the item's header.
func (v *Verifier) Verify(key ed25519.PublicKey, it *Item) error {
	if signed, ok := v.signedRootOf(key, it); ok {
		if _, known := v.proven[signed]; known {
			return nil
		}
		if ed25519.Verify(key, Statement("batch", signed.root[:]), it.Signature) {
			v.remember(signed)
			return nil
		}
	}
	return fault.New(fault.Unverified, "an item's signature is not its device's")
}

// Made notes the batch of an item that the caller has just signed itself.
func (v *Verifier) Made(key ed25519.PublicKey, it *Item) {
	if signed, ok := v.signedRootOf(key, it); ok {
		v.remember(signed)
	}
}

func (v *Verifier) remember(signed signedRoot) {
	if v.proven == nil || len(v.proven) >= MaxBatch {
		v.proven = map[signedRoot]struct{}{}
	}
	v.proven[signed] = struct{}{}
}

func (v *Verifier) signedRootOf(key ed25519.PublicKey, it *Item) (signed signedRoot, ok bool) {
	signed.root, ok = it.Proof.root(it.Hash(), &v.nodes)
	return signed, ok && fill(signed.key[:], key) == nil && fill(signed.signature[:], it.Signature) == nil
}
